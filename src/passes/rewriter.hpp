#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ir/builder.hpp"

namespace kw::passes {

/// Rebuilds a function's body one operation at a time. Values keep their numbers unless they are replaced.
class Rewriter {
 public:
  explicit Rewriter(ir::Function& function);
  Rewriter(const Rewriter&) = delete;
  Rewriter& operator=(const Rewriter&) = delete;
  virtual ~Rewriter() = default;

  void run();

 protected:
  /// Appends whatever takes the place of `op`.
  virtual void visit(const ir::Op& op) = 0;

  /// Visits each operation, appending to the open region.
  void visit_all(const ir::Region& region);
  ir::Region rewrite(const ir::Region& region);
  /// The operation without its regions, and with its operands replaced.
  [[nodiscard]] ir::Op shallow_copy(const ir::Op& op) const;
  void keep(const ir::Op& op);

  void replace(ir::Value old_value, ir::Value new_value) { replacements_[old_value] = new_value; }
  [[nodiscard]] ir::Value mapped(ir::Value old_value) const { return replacements_[old_value]; }

  [[nodiscard]] ir::Builder& builder() { return builder_; }
  [[nodiscard]] ir::Function& function() const { return builder_.function(); }
  /// These describe the old body, which stays in the function until the new one is complete.
  [[nodiscard]] const ir::Op& definition(ir::Value old_value) const { return *definitions_[old_value]; }
  [[nodiscard]] const std::vector<const ir::Op*>& definitions() const { return definitions_; }

 private:
  ir::Builder builder_;
  std::vector<const ir::Op*> definitions_;
  std::vector<ir::Value> replacements_;
};

inline std::optional<std::uint64_t> constant_of(const ir::Op& definition) {
  if (definition.code != ir::Opcode::constant) return std::nullopt;
  return definition.immediate;
}

}  // namespace kw::passes
