#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "ir/op.hpp"

namespace kw::passes {

/// An integer as a constant plus multiples of other values, wrapping in its type.
struct LinearForm {
  std::map<ir::Value, std::uint64_t> terms;
  std::uint64_t constant = 0;
};

LinearForm linear_form(ir::Value value, const std::vector<const ir::Op*>& definitions);

}  // namespace kw::passes
