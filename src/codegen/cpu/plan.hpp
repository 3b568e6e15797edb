#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "codegen/cpu/bundles.hpp"
#include "codegen/cpu/cpu.hpp"
#include "codegen/cpu/line_table.hpp"
#include "codegen/cpu/storage.hpp"
#include "codegen/cpu/stretches.hpp"
#include "ir/requirements.hpp"
#include "passes/pacing.hpp"
#include "passes/uniformity.hpp"

namespace kw::codegen::cpu {

using passes::Note;

/// What all bodies of a kernel have in common.
struct Setting : Placement {
  const Target& target;
  passes::Explanation& explanation;
  LineTable& lines;
  ir::Requirements needs;
  unsigned lanes;
  /// See updates_records_along_lists. It then has one lane, and no fast body.
  bool updates_records;
};

/// The decisions about one body that come before any code.
struct Plan : Setting {
  Plan(const Setting& setting, ir::Function body, passes::Premise premise);
  Plan(const Plan&) = delete;
  Plan(Plan&&) = default;
  Plan& operator=(const Plan&) = delete;
  ~Plan() = default;

  ir::Function kernel;
  passes::Uniformity uniformity;
  std::vector<passes::Pace> paces;         ///< By label.
  std::vector<const ir::Op*> definitions;  ///< By value.
  std::vector<const ir::Op*> constructs;   ///< By label.
  std::vector<unsigned> use_counts;        ///< By value.
  /// By value: it is only stored, and so may be part of a block copy.
  std::vector<bool> is_only_copied;
  bool is_fast = false;                ///< It is the body that is worth more code.
  unsigned rows = 1;                   ///< That one step runs.
  std::optional<Stretches> stretches;  ///< If one step runs a whole group.
  Bundles bundles;

  [[nodiscard]] const Bundle* bundle_of(const ir::Op& op) const {
    const auto found = bundles.by_member.find(&op);
    return found != bundles.by_member.end() ? &found->second : nullptr;
  }

  void note(const ir::Op& op, Note kind, std::string detail = {}) const {
    explanation.note(kernel, op, kind, std::move(detail));
  }
};

struct Plans {
  /// For any vector: it has a mask and every check.
  Plan general;
  /// For whole vectors, where `proof` passes. See passes::Specialisation.
  std::optional<Plan> fast;
  std::optional<Plan> proof;
};

Plans make_plans(ir::Function kernel, const Target& target, const Options& options,
                 passes::Explanation& explanation, LineTable& lines);

}  // namespace kw::codegen::cpu
