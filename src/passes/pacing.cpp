#include "passes/pacing.hpp"

#include <algorithm>
#include <utility>

#include "ir/walk.hpp"
#include "passes/polling.hpp"
#include "passes/rewriter.hpp"

namespace kw::passes {
namespace {

using namespace ir;

// In operations. A strip ends with a mispredicted branch, which is nothing beside this.
constexpr std::uint64_t most_unwatched_work = 1 << 16;
// A look is two instructions, so a longer step may as well have one.
constexpr std::uint64_t longest_stripped_step = 256;
constexpr std::uint64_t longest_counter_step = 1 << 16;
// A copy of a fixed array, whose steps the back end merges.
constexpr std::uint64_t longest_copy_step = 16;
constexpr std::uint64_t most_copy_steps = 1 << 14;
constexpr std::size_t most_tried_steps = 64;

class Pacer {
 public:
  Pacer(const Function& kernel, const Uniformity& uniformity)
      : kernel_(kernel),
        uniformity_(uniformity),
        definitions_(definitions(kernel)),
        paces_(kernel.label_count) {}

  std::vector<Pace> run() {
    pace(kernel_.body);
    return std::move(paces_);
  }

 private:
  /// Returns the most work that the region does without a look.
  std::uint64_t pace(const Region& region) {
    std::uint64_t work = 0;
    for (const Op& op : region) {
      std::uint64_t inside = 0;
      for (const Region& inner : op.regions) inside += pace(inner);
      if (op.code == Opcode::loop) inside *= pace_loop(op, inside);
      work += op.code == Opcode::print ? most_unwatched_work : inside + 1;
    }
    return work;
  }

  /// Returns the most steps between two looks.
  std::uint64_t pace_loop(const Op& loop, std::uint64_t step_work) {
    Pace& pace = paces_[loop.label];
    if (!polled_objects(loop).empty()) {
      pace.looks = Pace::Looks::while_waiting;
      return 1;
    }
    const std::uint64_t affordable = most_unwatched_work / step_work;
    if (const auto steps = counted_steps(loop);
        steps && (*steps < affordable || (*steps <= most_copy_steps && step_work <= longest_copy_step))) {
      return *steps;
    }
    if (const auto steps = most_steps(loop); steps && *steps < affordable) return *steps + 1;
    if (step_work <= longest_stripped_step) pace.strips = find_strips(loop, affordable);
    pace.looks = pace.strips ? Pace::Looks::between_strips : Pace::Looks::at_each_step;
    return pace.strips ? affordable : 1;
  }

  /// Adds tests that must all come out so for the loop to get past the branch.
  void split(Condition condition, std::vector<Condition>& parts) const {
    const Op& test = *condition.test;
    if (test.code != (condition.is_negated ? Opcode::bit_and : Opcode::bit_or))
      return parts.push_back(condition);
    for (const Value operand : test.operands) split({definitions_[operand], condition.is_negated}, parts);
  }

  [[nodiscard]] std::vector<Condition> conditions_of(const Op& branch) const {
    std::vector<Condition> parts;
    if (only_leaves(branch)) split(condition_of(branch, definitions_), parts);
    return parts;
  }

  /// Where a constant lies on the counter's way, which runs from 0 up to the type's last value.
  [[nodiscard]] std::optional<std::uint64_t> place_of(Value value, const LoopTest& test) const {
    const auto bits = constant_of(*definitions_[value]);
    if (!bits) return std::nullopt;
    const Type type = kernel_.types[value];
    const std::uint64_t rank = *bits ^ (test.is_signed ? std::uint64_t{1} << (bit_width(type) - 1) : 0);
    return truncate(test.rises ? rank : ~rank, type);
  }

  /// How far a step takes the counter towards its limit. None if it might wrap around instead of arriving.
  [[nodiscard]] std::optional<std::uint64_t> stride_of(const LoopTest& test) const {
    const Type type = kernel_.types[test.step];
    const std::uint64_t step = constant_of(*definitions_[test.step]).value_or(0);
    const std::uint64_t stride = truncate(test.rises ? step : -step, type);
    if (stride == 0 || stride > longest_counter_step) return std::nullopt;
    const std::uint64_t overshoot = stride - (test.includes_limit ? 0 : 1);
    const auto limit = place_of(test.limit, test);
    const std::uint64_t room = limit ? truncate(~*limit, type) : 0;
    return overshoot <= room ? std::optional(stride) : std::nullopt;
  }

  /// Of a loop as ir::Builder::counted_loop makes it.
  [[nodiscard]] std::optional<std::uint64_t> counted_steps(const Op& loop) const {
    const auto bits_of = [&](Value value) { return constant_of(*definitions_[value]); };
    const Region& body = loop.regions[0];
    if (body.size() < 2 || loop.parameters.empty() || bits_of(loop.operands[0]) != 0) return std::nullopt;
    const Op& branch = body[body.size() - 2];
    if (!only_leaves(branch)) return std::nullopt;
    const Op& test = *definitions_[branch.operands[0]];
    const auto step = step_of(loop, branch, 0, definitions_);
    if (test.code != Opcode::eq || !step || bits_of(*step) != 1 || body.back().code != Opcode::repeat ||
        body.back().label != loop.label || test.operands[0] != body.back().operands[0]) {
      return std::nullopt;
    }
    const auto count = bits_of(test.operands[1]);
    return count != 0 ? count : std::nullopt;
  }

  [[nodiscard]] std::optional<std::uint64_t> most_steps(const Op& loop) const {
    std::optional<std::uint64_t> most = fixed_steps(loop, kernel_, definitions_, most_tried_steps);
    for (const Op& branch : loop.regions[0]) {
      for (const Condition condition : conditions_of(branch)) {
        const auto test = loop_test(loop, branch, condition, definitions_);
        if (!test) continue;
        const auto stride = stride_of(*test);
        const auto first = place_of(loop.operands[test->counter], *test);
        const auto limit = place_of(test->limit, *test);
        if (!stride || !first || !limit) continue;
        const std::uint64_t strides = (*limit - std::min(*first, *limit)) / *stride;
        const std::uint64_t steps = std::min(strides, most_unwatched_work) + 1;
        most = std::min(most.value_or(steps), steps);
      }
    }
    return most;
  }

  [[nodiscard]] std::optional<Strips> find_strips(const Op& loop, std::uint64_t steps) const {
    const auto is_uniform = [&](Value value) { return uniformity_.shapes[value].is_uniform(); };
    const Op& branch = first_impure_op(loop);
    std::vector<Condition> conditions = conditions_of(branch);
    // The other results of a construct cannot be told from its first.
    const auto is_plain = [&](Condition part) {
      return part.test->regions.empty() && is_uniform(part.test->result());
    };
    bool has_barrier = false;
    for_each_op(loop.regions[0], [&](const Op& op) { has_barrier |= op.code == Opcode::barrier; });
    if (has_barrier || !std::ranges::all_of(conditions, is_plain)) return std::nullopt;

    const std::set<Value> inside = defined_in(loop);
    for (auto part = conditions.begin(); part != conditions.end(); ++part) {
      const auto test = loop_test(loop, branch, *part, definitions_);
      const auto stride = test ? stride_of(*test) : std::nullopt;
      if (!test || !stride || bit_width(kernel_.types[test->limit]) < 32 ||
          !std::ranges::all_of(part->test->operands, is_uniform) ||
          (inside.contains(test->limit) && !place_of(test->limit, *test))) {
        continue;
      }
      conditions.erase(part);
      return Strips{&branch, *test, std::move(conditions), steps * *stride};
    }
    return std::nullopt;
  }

  const Function& kernel_;
  const Uniformity& uniformity_;
  std::vector<const Op*> definitions_;
  std::vector<Pace> paces_;
};

}  // namespace

std::vector<Pace> pace_loops(const Function& kernel, const Uniformity& uniformity) {
  return Pacer(kernel, uniformity).run();
}

}  // namespace kw::passes
