#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include <kernway/runtime/launch_shape.hpp>

namespace random_kernels {

struct Operand {
  std::span<std::byte> bytes;
  /// 0 for a value.
  std::size_t element_size = 0;
  bool is_output = false;
};

/// Runs the kernels of an image. Each executable links one implementation.
class Target {
 public:
  virtual ~Target() = default;
  /// Returns the message of a failed check.
  virtual std::optional<std::string> run(std::size_t kernel, const kw::LaunchShape& shape,
                                         std::span<const Operand> operands) = 0;
};

std::unique_ptr<Target> load_target(std::string image);

}  // namespace random_kernels
