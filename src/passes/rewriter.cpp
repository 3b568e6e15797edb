#include "passes/rewriter.hpp"

#include <numeric>

#include "ir/walk.hpp"

namespace kw::passes {

Rewriter::Rewriter(ir::Function& function)
    : builder_(function), definitions_(ir::definitions(function)), replacements_(function.types.size()) {
  std::iota(replacements_.begin(), replacements_.end(), 0);
}

void Rewriter::run() { function().body = rewrite(function().body); }

void Rewriter::visit_all(const ir::Region& region) {
  for (const ir::Op& op : region) {
    if (builder_.has_jumped()) return;
    builder_.set_location(op.location);
    visit(op);
  }
}

ir::Region Rewriter::rewrite(const ir::Region& region) {
  return builder_.collect([&] { visit_all(region); });
}

ir::Op Rewriter::shallow_copy(const ir::Op& op) const {
  ir::Op copy = ir::without_regions(op);
  for (ir::Value& operand : copy.operands) operand = mapped(operand);
  return copy;
}

void Rewriter::keep(const ir::Op& op) {
  ir::Op copy = shallow_copy(op);
  for (const ir::Region& region : op.regions) copy.regions.push_back(rewrite(region));
  builder_.append(std::move(copy));
}

}  // namespace kw::passes
