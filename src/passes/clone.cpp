#include "passes/clone.hpp"

#include "ir/traits.hpp"
#include "ir/walk.hpp"

namespace kw::passes {

using namespace ir;

Value Cloner::copy_of(Value value) const {
  const auto found = values_.find(value);
  return found != values_.end() ? found->second : value;
}

Op Cloner::clone(const Op& op, const std::set<const Op*>& left_out) {
  Op copy = without_regions(op);
  for (Value& operand : copy.operands) operand = copy_of(operand);
  for (std::vector<Value>* defined : {&copy.results, &copy.parameters}) {
    for (Value& value : *defined) value = define(value);
  }
  if (!op.regions.empty()) labels_[op.label] = builder_->new_label();
  if (has(op.code, has_label) && labels_.contains(op.label)) copy.label = labels_[op.label];
  for (const Region& region : op.regions) copy.regions.push_back(clone(region, left_out));
  return copy;
}

Region Cloner::clone(const Region& region, const std::set<const Op*>& left_out) {
  Region copy;
  for (const Op& op : region) {
    if (!left_out.contains(&op)) copy.push_back(clone(op, left_out));
  }
  return copy;
}

}  // namespace kw::passes
