#pragma once

#include <filesystem>

#include <kernway/runtime/module.hpp>

#include "python/core/errors.hpp"
#include "runtime/compiler_client.hpp"

namespace kw::python {

/// All that a kw.Module was compiled from, so that more can be compiled from it.
struct Source {
  std::filesystem::path path;
  SourceText text;
  CompileOptions options;
};

/// Takes a kw.Module's `_source`.
Source source_from(nb::handle source);

void bind_sources(nb::module_& module);

}  // namespace kw::python
