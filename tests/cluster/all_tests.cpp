// One translation unit, so that the headers are parsed, and scanned for kernels, only once.
#include "client_test.cpp"
#include "failure_test.cpp"
#include "model_test.cpp"

// gRPC is not instrumented, so TSan sees none of its locks.
// NOLINTNEXTLINE(*-reserved-identifier,*-identifier-naming): TSan chooses the name.
extern "C" const char* __tsan_default_options() { return "ignore_noninstrumented_modules=1"; }
