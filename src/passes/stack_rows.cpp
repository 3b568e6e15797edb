#include "passes/stack_rows.hpp"

#include <algorithm>
#include <utility>

#include "ir/traits.hpp"
#include "ir/walk.hpp"
#include "passes/clone.hpp"
#include "passes/linear_form.hpp"
#include "passes/passes.hpp"
#include "passes/uniformity.hpp"

namespace kw::passes {
namespace {

using namespace ir;

bool rows_part_in(const Op& construct, const Uniformity& by_row) {
  return by_row.exits[construct.label].is_split || by_row.repeats[construct.label].is_split;
}

bool can_stack(const Function& kernel, const Uniformity& by_row) {
  bool can = !by_row.exits[function_label].is_split;
  for_each_op(kernel.body, [&](const Op& op) {
    // Rows would share their local arrays. An item that waits for another row would wait for ever.
    can = can && !(op.object != none && kernel.objects[op.object].space == Space::local) &&
          op.code != Opcode::atomic && op.code != Opcode::print && !op.access.is_volatile &&
          !has(op.code, convergent) && op.code != Opcode::local_index && op.code != Opcode::subgroup_lane;
    if (op.regions.empty() || !rows_part_in(op, by_row)) return;
    for (const Region& region : op.regions)
      for_each_op(region, [&](const Op& inner) { can = can && inner.code != Opcode::barrier; });
  });
  return can;
}

class RowStacker {
 public:
  RowStacker(Function& kernel, unsigned rows)
      : by_row_(analyse_uniformity(kernel, Premise::across_rows)),
        constructs_(constructs(kernel)),
        builder_(kernel),
        rows_(rows, Cloner(builder_)) {}

  Region rewrite(const Region& region) {
    return builder_.collect([&] {
      for (const Op& op : region) {
        builder_.set_location(op.location);
        if (!op.regions.empty() && !rows_part_in(op, by_row_)) {
          share_construct(op);
        } else if (has(op.code, jumps)) {
          Op jump = op;
          if (!op.operands.empty()) jump.operands = sent(op.operands, receivers(op, *constructs_[op.label]));
          builder_.append(std::move(jump));
        } else if (!op.regions.empty() || differ(op.operands) || differ(op.results)) {
          repeat_for_rows(op);
        } else {
          builder_.append(op);
        }
      }
    });
  }

 private:
  [[nodiscard]] bool differs(Value value) const { return !by_row_.shapes[value].is_uniform(); }
  [[nodiscard]] bool differ(const std::vector<Value>& values) const {
    return std::ranges::any_of(values, [&](Value value) { return differs(value); });
  }

  void repeat_for_rows(const Op& op) {
    if (is_position(op.code)) builder_.append(op);
    for (std::uint32_t row = 0; row < rows_.size(); ++row) {
      if (is_position(op.code)) {
        builder_.emit({.code = Opcode::add,
                       .operands = {op.result(), builder_.i64(row)},
                       .results = {rows_[row].define(op.result())}});
        continue;
      }
      Region copy{rows_[row].clone(op)};
      for_each_op(copy, [&](Op& inner) { inner.origin.row = row; });
      builder_.append(std::move(copy[0]));
    }
  }

  std::vector<Value> sent(const std::vector<Value>& sources, const std::vector<Value>& receiving) {
    std::vector<Value> values;
    for (std::size_t i = 0; i < sources.size(); ++i) {
      for (std::size_t row = 0; row < (differs(receiving[i]) ? rows_.size() : 1); ++row)
        values.push_back(rows_[row].copy_of(sources[i]));
    }
    return values;
  }

  std::vector<Value> received(const std::vector<Value>& receiving) {
    std::vector<Value> values;
    for (const Value value : receiving) {
      if (!differs(value)) values.push_back(value);
      for (std::size_t row = 0; differs(value) && row < rows_.size(); ++row)
        values.push_back(rows_[row].define(value));
    }
    return values;
  }

  void share_construct(const Op& op) {
    Op shared = without_regions(op);
    shared.operands = sent(op.operands, op.code == Opcode::loop ? op.parameters : op.operands);
    shared.parameters = received(op.parameters);
    shared.results = received(op.results);
    for (const Region& region : op.regions) shared.regions.push_back(rewrite(region));
    builder_.append(std::move(shared));
  }

  Uniformity by_row_;
  std::vector<const Op*> constructs_;
  Builder builder_;
  std::vector<Cloner> rows_;
};

unsigned count_accumulators(const Region& region, const Uniformity& by_row, const Uniformity& by_lane) {
  unsigned most = 0;
  for (const Op& op : region) {
    if (op.regions.empty() || rows_part_in(op, by_row)) continue;
    for (const Region& inner : op.regions) most = std::max(most, count_accumulators(inner, by_row, by_lane));
    const auto is_shared_vector = [&](const Op& inner) {
      return inner.code == Opcode::load && by_row.shapes[inner.result()].is_uniform() &&
             !by_lane.shapes[inner.result()].is_uniform();
    };
    const bool calls_math = std::ranges::count(op.regions[0], Opcode::math, &Op::code) != 0;
    if (op.code != Opcode::loop || calls_math || std::ranges::none_of(op.regions[0], is_shared_vector))
      continue;
    const auto count = std::ranges::count_if(op.parameters, [&](Value value) {
      return !by_row.shapes[value].is_uniform() && !by_lane.shapes[value].is_affine();
    });
    most = std::max(most, static_cast<unsigned>(count));
  }
  return most;
}

/// Whether neighbours along y, but not along x, access neighbouring elements.
bool transposes(const Function& kernel, const Uniformity& by_lane) {
  const std::vector<const Op*> defined_by = definitions(kernel);
  return std::ranges::any_of(kernel.body, [&](const Op& op) {
    if (!has(op.code, accesses) || by_lane.shapes[op.operands[0]].is_affine()) return false;
    const std::uint64_t size = byte_size(accessed_type(kernel, op));
    return size >= 4 &&
           std::ranges::any_of(linear_form(op.operands[0], defined_by).terms, [&](const auto& term) {
             const Op& made = *defined_by[term.first[0]];
             return term.second == size && term.first[1] == none && made.code == Opcode::global_id &&
                    made.immediate == 1;
           });
  });
}

}  // namespace

unsigned vectors_per_stacked_row(const Function& kernel) {
  const Uniformity by_row = analyse_uniformity(kernel, Premise::across_rows);
  if (!can_stack(kernel, by_row)) return 0;
  const Uniformity by_lane = analyse_uniformity(kernel);
  const unsigned accumulators = count_accumulators(kernel.body, by_row, by_lane);
  return accumulators == 0 && transposes(kernel, by_lane) ? 1 : accumulators;
}

void stack_rows(Function& kernel, unsigned rows) {
  kernel.body = RowStacker(kernel, rows).rewrite(kernel.body);
  simplify(kernel);
}

}  // namespace kw::passes
