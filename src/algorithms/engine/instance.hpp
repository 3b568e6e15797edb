#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "algorithms/engine/operand.hpp"

namespace kw::detail {

/// A library function applied to operands: the kernel that calls it, and that kernel's arguments.
struct Instance {
  Instance(const LibraryKernel& kernel, std::span<const Operand> operands);

  /// What the source calls a function of `linked`.
  static std::string linked_name(std::size_t index);

  /// It depends on types and callables, never on sizes or captured values. It names each linked function's
  /// digest and the math mode, so equal sources give equal kernels.
  std::string source;
  std::vector<std::shared_ptr<const std::string>> linked;
  MathMode math;
  std::vector<Argument> arguments;
};

}  // namespace kw::detail
