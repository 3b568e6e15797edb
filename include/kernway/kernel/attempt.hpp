// Confines a failed check to one call. Not for direct use.
#pragma once

#include <cstdint>

#include <kernway/kernel/markers.hpp>

namespace kw::detail {

/// A failed check, for describe_caught().
struct Caught {
  /// 0 if none failed.
  std::uint64_t site = 0;
  std::int64_t index = 0;
  std::uint64_t count = 0;
};

/// Kernway's compiler fills in `caught`. A host compiler makes no checks.
template <class Work>
KW_DETAIL_INTRINSIC void call_and_catch(const Work& work, Caught& /*caught*/) {
  work();
}

/// Calls `work`. If a check fails in it, the call ends there and the launch goes on; what `work` may have
/// written is then unspecified.
template <class Work>
Caught attempt(const Work& work) {
  Caught caught;
  call_and_catch(work, caught);
  return caught;
}

}  // namespace kw::detail
