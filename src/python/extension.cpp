#include <nanobind/nanobind.h>

NB_MODULE(_kernway, module) { module.doc() = "Kernway's C++ library. Import kernway instead."; }
