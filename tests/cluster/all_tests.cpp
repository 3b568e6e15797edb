// One translation unit, so that the headers are parsed, and scanned for kernels, only once.
// NOLINTBEGIN(bugprone-suspicious-include)
#include "client_test.cpp"
#include "failure_test.cpp"
#include "model_test.cpp"
// NOLINTEND(bugprone-suspicious-include)
