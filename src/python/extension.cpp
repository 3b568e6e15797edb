#include <nanobind/nanobind.h>

#include "python/algorithms/bindings.hpp"
#include "python/arrays/bindings.hpp"
#include "python/core/bindings.hpp"
#include "python/grains/bindings.hpp"
#include "python/package_files.hpp"

NB_MODULE(_kernway, module) {
  module.doc() = "Kernway's C++ library. Import kernway instead.";
  kw::python::use_package_files(module);
  kw::python::bind_core(module);
  kw::python::bind_arrays(module);
  kw::python::bind_algorithms(module);
  kw::python::bind_grains(module);
}
