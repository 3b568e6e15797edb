#pragma once

#include <optional>

#include "ir/module.hpp"
#include "passes/explanation.hpp"

namespace kw::codegen::cpu {

struct FastBody {
  ir::Function body;
  std::optional<ir::Function> proof;  ///< None if the body is right for any whole vector.
  unsigned rows = 1;
  bool walks_rows = false;
};

/// The first step towards a fast body, which the choice of lanes looks at.
ir::Function prepare_fast_body(ir::Function kernel, passes::Explanation& explanation);

/// The other steps. `lanes` may still be halved afterwards. `is_one_row` is as for passes::specialise.
FastBody make_fast_body(const ir::Function& source, unsigned lanes, bool is_one_row,
                        passes::Explanation& explanation);

}  // namespace kw::codegen::cpu
