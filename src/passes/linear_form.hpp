#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "ir/op.hpp"

namespace kw::passes {

/// An integer as a constant plus multiples of terms, wrapping in its type.
struct LinearForm {
  /// A value and ir::none, or two values that are multiplied.
  using Term = std::array<ir::Value, 2>;

  std::map<Term, std::uint64_t> terms;
  std::uint64_t constant = 0;

  void add(const LinearForm& other, std::uint64_t times);
  [[nodiscard]] std::uint64_t factor_of(ir::Value value) const;
};

LinearForm linear_form(ir::Value value, const std::vector<const ir::Op*>& definitions);

}  // namespace kw::passes
