#pragma once

#include <string>

#include "printer/printer.hpp"
#include "providers/opencl/context.hpp"

namespace kw::providers::opencl {

struct Build {
  /// Null if the driver's compiler refused the source.
  Owned<cl_program> program;
  std::string log;
};

/// Goes through the disk cache where that saves time. Throws for any failure but a refusal.
Build build_program(const Context& context, const printer::Source& source);

}  // namespace kw::providers::opencl
