#include "printer/lockstep.hpp"

#include <algorithm>
#include <set>
#include <span>
#include <utility>

#include <kernway/base/error.hpp>

#include "ir/traits.hpp"
#include "ir/walk.hpp"
#include "passes/rewriter.hpp"

namespace kw::printer {
namespace {

using namespace ir;

class Spine {
 public:
  explicit Spine(const Function& kernel) : holds_(kernel.label_count), steers_(kernel.types.size()) {
    while (std::exchange(grew_, false)) mark(kernel.body);
    trace_conditions(kernel);
  }

  /// Whether the operation is a barrier, or a construct that holds one or jumps to another of the spine.
  [[nodiscard]] bool holds(const Op& op) const {
    return op.code == Opcode::barrier || (!op.regions.empty() && holds_[op.label]);
  }
  /// Whether a condition of the spine depends on the value.
  [[nodiscard]] bool steers(Value value) const { return steers_[value]; }
  [[nodiscard]] bool is_uniform() const { return is_uniform_; }

 private:
  bool mark(const Region& region) {
    bool found = false;
    for (const Op& op : region) {
      for (const Region& inner : op.regions) {
        if (!mark(inner) || holds_[op.label]) continue;
        holds_[op.label] = true;
        grew_ = true;
      }
      found |= holds(op) || (has(op.code, jumps) && op.code != Opcode::unreachable && holds_[op.label]);
    }
    return found;
  }

  [[nodiscard]] bool is_same_for_all_items(const Op& op) const {
    // A vectorised math function may round differently from the scalar one that finishes a row.
    if (op.code == Opcode::global_id || op.code == Opcode::local_id || op.code == Opcode::math) return false;
    return has(op.code, pure | divides) || holds(op);
  }

  void trace_conditions(const Function& kernel) {
    const std::vector<const Op*> defined_by = definitions(kernel);
    const std::vector<const Op*> named = constructs(kernel);
    std::vector<std::vector<Value>> sources(kernel.types.size());
    std::vector<Value> pending;
    const auto flow = [&](Value from, Value to) { sources[to].push_back(from); };
    for_each_op(kernel.body, [&](const Op& op) {
      if (op.code == Opcode::branch && holds(op)) pending.push_back(op.operands[0]);
      pass_values(op, named, flow);
      if (has(op.code, pure | divides)) sources[op.result()] = op.operands;
    });
    while (!pending.empty()) {
      const Value value = pending.back();
      pending.pop_back();
      if (steers_[value]) continue;
      steers_[value] = true;
      is_uniform_ = is_uniform_ && is_same_for_all_items(*defined_by[value]);
      pending.insert(pending.end(), sources[value].begin(), sources[value].end());
    }
  }

  std::vector<bool> holds_;
  std::vector<bool> steers_;
  bool grew_ = true;
  bool is_uniform_ = true;
};

class Isolator : public passes::Rewriter {
 public:
  explicit Isolator(Plan& plan)
      : Rewriter(plan.kernel), plan_(plan), spine_(plan.kernel), uses_(plan.kernel.types.size()) {
    if (!spine_.is_uniform())
      throw Error("kernel '" + plan.kernel.name + "' has barriers that cannot be printed");
    const Region& body = plan.kernel.body;
    for_each_op(body, [&](const Op& op) {
      for (const Value operand : op.operands) ++uses_[operand];
      all_may_stop_ |=
          is_check(op.code) || (op.code == Opcode::exit && op.label == function_label && &op != &body.back());
    });
  }

  void isolate() {
    function().body = builder().collect([&] { emit_spine(function().body); });
  }

 private:
  void visit(const Op& op) override { keep(op); }

  void emit_spine(const Region& region) {
    for (auto next = region.begin();; ++next) {
      const auto first = next;
      next = std::find_if(first, region.end() - 1, [&](const Op& op) { return spine_.holds(op); });
      emit_segment({first, next});
      if (has(next->code, jumps)) break;
      Op copy = shallow_copy(*next);
      if (voting_barriers_.contains(&*next)) copy.immediate = 1;
      for (const Region& inner : next->regions) {
        copy.regions.push_back(builder().collect([&] {
          if (next->code == Opcode::loop) prepare_vote(*next);
          emit_spine(inner);
        }));
      }
      builder().append(std::move(copy));
    }
    // Only stopped items get to a place that no item could reach.
    if (region.back().code == Opcode::unreachable) return builder().exit(function_label);
    keep(region.back());
  }

  /// The loop's own exits may all be returns, which stopped items do not take.
  void prepare_vote(const Op& loop) {
    if (!all_may_stop_) return;
    plan_.has_votes = true;
    bool may_repeat = false;
    for (const Op& op : loop.regions[0]) {
      if (op.code == Opcode::barrier && !may_repeat) {
        voting_barriers_.insert(&op);
        return;
      }
      for (const Region& inner : op.regions) {
        for_each_op(inner, [&](const Op& jump) {
          may_repeat |= jump.code == Opcode::repeat && jump.label == loop.label;
        });
      }
    }
    builder().emit({.code = Opcode::barrier, .immediate = 1});
  }

  /// Stopped items divide too, although they skip the check on the divisor.
  void emit_for_all(const Op& op) {
    Op copy = shallow_copy(op);
    Builder& b = builder();
    const Type type = b.type_of(op.result());
    if (has(op.code, divides) &&
        sign_extend(passes::constant_of(definition(op.operands[1])).value_or(0), type) <= 0) {
      const auto equals = [&](std::size_t operand, std::uint64_t bits) {
        return b.binary(Opcode::eq, copy.operands[operand], b.constant(type, bits));
      };
      Value traps = equals(1, 0);
      if (op.code == Opcode::sdiv || op.code == Opcode::srem) {
        const Value is_lowest = equals(0, std::uint64_t{1} << (bit_width(type) - 1));
        traps = b.binary(Opcode::bit_or, traps,
                         b.binary(Opcode::bit_and, is_lowest, equals(1, ~std::uint64_t{0})));
      }
      copy.operands[1] = b.select(traps, b.constant(type, 1), copy.operands[1]);
    }
    b.append(std::move(copy));
  }

  void emit_segment(std::span<const Op> ops) {
    std::vector<const Op*> work;
    for (const Op& op : ops) {
      const bool is_for_all =
          has(op.code, pure | divides) && (op.operands.empty() || spine_.steers(op.result()));
      if (is_for_all) {
        emit_for_all(op);
      } else {
        work.push_back(&op);
      }
    }
    if (std::ranges::all_of(work, [](const Op* op) { return has(op->code, pure); })) {
      for (const Op* op : work) keep(*op);
      return;
    }
    std::vector<Value> escaping = values_used_later(work);
    std::vector<Type> types(escaping.size());
    std::ranges::transform(escaping, types.begin(), [&](Value value) { return builder().type_of(value); });
    const std::vector<Value> results = builder().block(types, [&](Label label) {
      plan_.guarded.insert(label);
      for (const Op* op : work) keep(*op);
      return escaping;
    });
    for (std::size_t i = 0; i < escaping.size(); ++i) replace(escaping[i], results[i]);
  }

  std::vector<Value> values_used_later(const std::vector<const Op*>& work) {
    const auto discount = [&](const Op& op) {
      for (const Value operand : op.operands) --uses_[operand];
    };
    for (const Op* op : work) {
      discount(*op);
      for (const Region& inner : op->regions) for_each_op(inner, discount);
    }
    std::vector<Value> values;
    for (const Op* op : work) {
      std::ranges::copy_if(op->results, std::back_inserter(values), [&](Value v) { return uses_[v] != 0; });
    }
    return values;
  }

  Plan& plan_;
  const Spine spine_;
  /// Not counting those in the guarded blocks made so far.
  std::vector<unsigned> uses_;
  std::set<const Op*> voting_barriers_;
  bool all_may_stop_ = false;
};

}  // namespace

bool can_run_in_lockstep(const Function& kernel) { return Spine(kernel).is_uniform(); }

void put_in_lockstep(Plan& plan) { Isolator(plan).isolate(); }

}  // namespace kw::printer
