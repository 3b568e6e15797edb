#pragma once

#include <map>
#include <set>

#include "ir/builder.hpp"

namespace kw::passes {

/// Copies operations, giving new numbers to the values and labels that they define.
class Cloner {
 public:
  explicit Cloner(ir::Builder& builder) : builder_(&builder) {}

  ir::Op clone(const ir::Op& op, const std::set<const ir::Op*>& left_out = {});
  ir::Region clone(const ir::Region& region, const std::set<const ir::Op*>& left_out);

  /// The value itself, unless it has been copied.
  [[nodiscard]] ir::Value copy_of(ir::Value value) const;
  ir::Value define(ir::Value value) { return values_[value] = builder_->new_value(builder_->type_of(value)); }
  void substitute(ir::Value value, ir::Value other) { values_[value] = other; }

 private:
  ir::Builder* builder_;
  std::map<ir::Value, ir::Value> values_;
  std::map<ir::Label, ir::Label> labels_;
};

}  // namespace kw::passes
