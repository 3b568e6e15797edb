#pragma once

#include <cstdint>
#include <vector>

#include "ir/module.hpp"

namespace kw::passes {

/// What is known of the low bits of a lowered kernel's integers.
class Alignments {
 public:
  explicit Alignments(const ir::Function& kernel);

  /// `size` is a power of two up to 8.
  [[nodiscard]] bool is_multiple(ir::Value value, unsigned size) const { return divisors_[value] >= size; }

 private:
  [[nodiscard]] unsigned divisor_of(const ir::Op& op, const std::vector<const ir::Op*>& definitions) const;

  /// The largest power of two, up to 8, that divides each value.
  std::vector<std::uint8_t> divisors_;
};

}  // namespace kw::passes
