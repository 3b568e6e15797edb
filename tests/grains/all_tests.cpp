// One translation unit, since each listed file has every source of the target read once more.
#include "../runtime/mock_device.cpp"
#include "../support/sanitizers.hpp"
#include "crash_test.cpp"
#include "durability_test.cpp"
#include "flow_test.cpp"
#include "lifetime_test.cpp"
#include "model_test.cpp"
#include "placement_test.cpp"
#include "resident_test.cpp"
#include "ring_test.cpp"
#include "silo_test.cpp"
#include "snapshot_test.cpp"
#include "stream_test.cpp"
#include "styles_test.cpp"
#include "time_test.cpp"

#if UNDER_TSAN
// libstdc++ counts an exception's owners where TSan cannot see it, so freeing one that two threads have read
// looks like a race.
extern "C" const char* __tsan_default_suppressions() {
  return "race:std::__exception_ptr::exception_ptr::_M_release\nrace:__cxa_end_catch\n";
}
#endif
