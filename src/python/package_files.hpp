#pragma once

#include <filesystem>

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>

#include "base/helper_programs.hpp"
#include "runtime/catalog.hpp"

namespace kw::python {

/// The package's folder is laid out like an installation, wherever pip has put it.
inline void use_package_files(const nanobind::module_& extension) {
  const std::filesystem::path package =
      std::filesystem::absolute(nanobind::cast<std::filesystem::path>(extension.attr("__file__")))
          .parent_path();
  set_helper_folder(package / "libexec/kernway");
  detail::set_plugin_install_folder(package / "lib/kernway/providers");
}

}  // namespace kw::python
