#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include <kernway/runtime/launch_shape.hpp>

#include "entry.hpp"

namespace random_kernels {

struct Fault {
  std::string message;
  std::array<std::size_t, 3> item{};
  /// 0 if the target knows nothing of the source.
  unsigned line = 0;
};

/// Runs the kernels of an image. Each executable links one implementation.
class Target {
 public:
  virtual ~Target() = default;
  virtual std::optional<Fault> run(std::size_t kernel, const kw::LaunchShape& shape,
                                   std::span<const Operand> operands) = 0;
};

std::unique_ptr<Target> load_target(std::string image);

}  // namespace random_kernels
