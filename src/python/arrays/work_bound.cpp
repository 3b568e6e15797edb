#include "python/arrays/work_bound.hpp"

#include <algorithm>
#include <limits>

#include "ir/walk.hpp"
#include "passes/fold.hpp"

namespace kw::python {
namespace {

constexpr double endless = std::numeric_limits<double>::infinity();
// An expression may use a value twice, so following it costs up to two to this power.
constexpr unsigned deepest_expression = 5;

double weight_of(ir::Opcode code) {
  if (code == ir::Opcode::print) return 4096;
  return code == ir::Opcode::math ? 16 : 1;
}

}  // namespace

WorkBound::WorkBound(const ir::Function& kernel) : kernel_(kernel), definitions_(ir::definitions(kernel)) {
  survey(kernel.body, whole_);
}

void WorkBound::survey(const ir::Region& region, Body& body) const {
  for (const ir::Op& op : region) {
    body.operations += weight_of(op.code);
    if (op.code != ir::Opcode::loop) {
      for (const ir::Region& arm : op.regions) survey(arm, body);
      continue;
    }
    Body& inner = body.inner.emplace_back(Body{.loop = &op});
    survey(op.regions[0], inner);
    for (const ir::Op& branch : op.regions[0]) {
      if (passes::only_leaves(branch))
        add_tests(branch, passes::condition_of(branch, definitions_), inner, 0);
    }
  }
}

void WorkBound::add_tests(const ir::Op& branch, passes::Condition condition, Body& body,
                          unsigned depth) const {
  if (const auto test = passes::loop_test(*body.loop, branch, condition, definitions_))
    body.tests.push_back(*test);
  const ir::Opcode any_leaves = condition.is_negated ? ir::Opcode::bit_and : ir::Opcode::bit_or;
  if (condition.test->code != any_leaves || depth == deepest_expression) return;
  for (const ir::Value part : condition.test->operands)
    add_tests(branch, {definitions_[part], condition.is_negated}, body, depth + 1);
}

double WorkBound::of_launch(const Extent& items, const Arguments& arguments) const {
  return static_cast<double>(items[0]) * static_cast<double>(items[1]) * static_cast<double>(items[2]) *
         work_of(whole_, {items, arguments});
}

double WorkBound::work_of(const Body& body, const Launch& launch) const {
  double work = body.operations;
  for (const Body& inner : body.inner) {
    double steps = endless;
    for (const passes::LoopTest& test : inner.tests)
      steps = std::min(steps, steps_of(*inner.loop, test, launch));
    work += steps * work_of(inner, launch);
  }
  return work;
}

double WorkBound::steps_of(const ir::Op& loop, const passes::LoopTest& test, const Launch& launch) const {
  const auto first = bits_of(loop.operands[test.counter], launch);
  const auto limit = bits_of(test.limit, launch);
  const auto step = bits_of(test.step, launch);
  if (!first || !limit || !step) return endless;

  // On this scale the counter rises, from no less than 0.
  const ir::Type type = kernel_.types[test.limit];
  const std::uint64_t sign = test.is_signed ? std::uint64_t{1} << (ir::bit_width(type) - 1) : 0;
  const auto place = [&](std::uint64_t bits) {
    return ir::truncate(test.rises ? bits ^ sign : ~(bits ^ sign), type);
  };
  const std::uint64_t stride = ir::truncate(test.rises ? *step : -*step, type);
  const std::uint64_t end = place(*limit);
  const bool may_wrap_around = stride > ir::truncate(~end, type);
  if (stride == 0 || may_wrap_around) return endless;
  const std::uint64_t strides = (end - std::min(place(*first), end)) / stride;
  return static_cast<double>(strides) + 2;
}

std::optional<std::uint64_t> WorkBound::bits_of(ir::Value value, const Launch& launch, unsigned depth) const {
  if (depth > deepest_expression || !ir::is_integer(kernel_.types[value])) return std::nullopt;
  const auto bits = result_of(*definitions_[value], launch, depth + 1);
  return bits ? std::optional(ir::truncate(*bits, kernel_.types[value])) : std::nullopt;
}

std::optional<std::uint64_t> WorkBound::result_of(const ir::Op& op, const Launch& launch,
                                                  unsigned depth) const {
  using enum ir::Opcode;
  if (op.code == constant) return op.immediate;
  if (op.code == parameter) return launch.arguments(op.immediate);
  if (op.code == global_size) return launch.items[op.immediate];
  if (op.code == length) {
    const ir::Object& object = kernel_.objects[op.object];
    const auto bytes = launch.arguments(object.parameter);
    return bytes ? std::optional(*bytes / object.element_size) : std::nullopt;
  }
  const bool converts = op.code == trunc || op.code == zext || op.code == sext;
  if (!converts && (op.code < add || op.code > urem)) return std::nullopt;
  const ir::Type type = kernel_.types[op.operands[0]];
  const auto one = bits_of(op.operands[0], launch, depth);
  if (!one) return std::nullopt;
  if (converts) return op.code == sext ? static_cast<std::uint64_t>(ir::sign_extend(*one, type)) : *one;
  const auto other = bits_of(op.operands[1], launch, depth);
  return other ? passes::evaluate(op.code, type, *one, *other) : std::nullopt;
}

}  // namespace kw::python
