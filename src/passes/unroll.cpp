#include "passes/unroll.hpp"

#include <algorithm>
#include <optional>

#include "ir/traits.hpp"
#include "ir/walk.hpp"
#include "passes/clone.hpp"
#include "passes/cost.hpp"
#include "passes/linear_form.hpp"
#include "passes/loops.hpp"
#include "passes/passes.hpp"
#include "passes/rewriter.hpp"
#include "passes/uniformity.hpp"

namespace kw::passes {
namespace {

using namespace ir;
using Values = Builder::Values;

constexpr std::size_t max_unrolled_size = 700;
constexpr std::size_t max_unrolled_kernel_size = 1600;

bool is_innermost(const Op& loop) {
  if (loop.code != Opcode::loop) return false;
  bool is_plain = true;
  for_each_op(loop.regions[0],
              [&](const Op& op) { is_plain &= op.code != Opcode::loop && op.code != Opcode::barrier; });
  return is_plain;
}

/// Rebuilds a kernel with some of its loops replaced by a block, which the loop's exits then leave.
class Unroller : public Rewriter {
 public:
  Unroller(Function& kernel, Explanation& explanation)
      : Rewriter(kernel), explanation_(explanation), size_(code_size(kernel.body)) {}

  [[nodiscard]] bool changed() const { return changed_; }

 protected:
  bool afford(const Op& loop, std::size_t copies, Note note) {
    const std::size_t size = code_size(loop.regions[0]) * copies;
    if (size > max_unrolled_size || size_ + size > max_unrolled_kernel_size) return false;
    size_ += size;
    explanation_.note(loop.location, note);
    return changed_ = true;
  }

  void replace_loop(const Op& loop, const std::function<void()>& fill) {
    builder().emit({.code = Opcode::block,
                    .results = loop.results,
                    .label = loop.label,
                    .regions = {builder().collect(fill)}});
  }

  [[nodiscard]] std::vector<Type> parameter_types(const Op& loop) const {
    std::vector<Type> types(loop.parameters.size());
    std::ranges::transform(loop.parameters, types.begin(),
                           [&](Value value) { return function().types[value]; });
    return types;
  }

  /// One way round the loop. Returns the next parameters.
  Values iterate(const Op& loop, const Values& parameters, Cloner cloner,
                 const std::set<const Op*>& left_out) {
    for (std::size_t i = 0; i < parameters.size(); ++i) cloner.substitute(loop.parameters[i], parameters[i]);
    return builder().block(parameter_types(loop), [&](Label next) {
      Region body = cloner.clone(loop.regions[0], left_out);
      for_each_op(body, [&](Op& op) {
        if (op.code != Opcode::repeat || op.label != loop.label) return;
        op.code = Opcode::exit;
        op.label = next;
      });
      for (Op& op : body) builder().append(std::move(op));
      return Values{};
    });
  }

 private:
  Explanation& explanation_;
  std::size_t size_;
  bool changed_ = false;
};

class ShortLoopUnroller : public Unroller {
 public:
  using Unroller::Unroller;

 private:
  void visit(const Op& op) override {
    constexpr std::size_t max_steps = 16;
    const auto steps =
        is_innermost(op) ? fixed_steps(op, function(), definitions(), max_steps) : std::nullopt;
    if (!steps || !afford(op, *steps, Note::loop_unrolled)) return keep(op);
    replace_loop(op, [&] {
      Values parameters = op.operands;
      for (std::size_t step = 0; step < *steps; ++step)
        parameters = iterate(op, parameters, Cloner(builder()), {&first_impure_op(op)});
      // The last copy ends at the test, once that has been folded.
      iterate(op, parameters, Cloner(builder()), {});
      builder().emit({.code = Opcode::unreachable});
    });
  }
};

class RowWalkUnroller : public Unroller {
 public:
  RowWalkUnroller(Function& kernel, Explanation& explanation)
      : Unroller(kernel, explanation), uniformity_(analyse_uniformity(kernel)) {}

 private:
  static constexpr std::uint64_t steps_at_a_time = 4;

  [[nodiscard]] bool is_extended(Value value, Value counter) const {
    const Op& op = definition(value);
    return (op.code == Opcode::sext || op.code == Opcode::zext) && op.operands[0] == counter;
  }

  [[nodiscard]] bool walks_row(const Op& access, Value counter) const {
    if (access.code != Opcode::load && access.code != Opcode::store) return false;
    const std::uint64_t size = byte_size(accessed_type(function(), access));
    const Shape shape = uniformity_.shapes[access.operands[0]];
    if (size < 4 || function().objects[access.object].space == Space::local ||
        (shape.is_affine() && shape.stride >= -std::int64_t(size) && shape.stride <= std::int64_t(size))) {
      return false;
    }
    return std::ranges::any_of(linear_form(access.operands[0], definitions()).terms, [&](const auto& term) {
      const auto [value, other] = term.first;
      return term.second == size && other == none && (value == counter || is_extended(value, counter));
    });
  }

  [[nodiscard]] bool pays(const Op& loop, const LoopTest& test) const {
    const Value counter = loop.parameters[test.counter];
    const auto defines_limit = [&](const Op& op) { return &op == &definition(test.limit); };
    return test.rises && constant_of(definition(test.step)) == 1 &&
           bit_width(function().types[counter]) >= 32 &&
           uniformity_.shapes[first_impure_op(loop).operands[0]].is_uniform() &&
           !uniformity_.exits[loop.label].is_split && !uniformity_.repeats[loop.label].is_split &&
           !defines_limit(loop) && std::ranges::none_of(loop.regions[0], defines_limit) &&
           std::ranges::any_of(loop.regions[0], [&](const Op& op) { return walks_row(op, counter); });
  }

  Values take_steps(const Op& loop, const LoopTest& test, Values parameters) {
    Builder& b = builder();
    const Value counter = loop.parameters[test.counter];
    const Value first = parameters[test.counter];
    for (std::uint64_t step = 0; step < steps_at_a_time; ++step) {
      Cloner cloner(b);
      std::set<const Op*> left_out{&first_impure_op(loop)};
      for (const Op& op : loop.regions[0]) {
        if (op.results.empty() || !is_extended(op.result(), counter)) continue;
        cloner.substitute(op.result(),
                          b.binary(Opcode::add, b.convert(Opcode::sext, first, Type::i64), b.i64(step)));
        left_out.insert(&op);
      }
      parameters = iterate(loop, parameters, cloner, left_out);
    }
    return parameters;
  }

  void visit(const Op& op) override {
    const auto counted = is_innermost(op) ? loop_test(op, first_impure_op(op), definitions()) : std::nullopt;
    if (!counted || !pays(op, *counted) || !afford(op, steps_at_a_time, Note::row_walk_unrolled))
      return keep(op);
    Builder& b = builder();
    const LoopTest& test = *counted;
    const Type type = b.type_of(test.limit);
    replace_loop(op, [&] {
      const Values rest = b.block(parameter_types(op), [&](Label done) {
        b.loop(op.operands, [&](Label, const Values& parameters) {
          const Value first = parameters[test.counter];
          const Value last = b.binary(Opcode::add, first, b.constant(type, steps_at_a_time - 1));
          // So small a counter extends alike, whatever its sign.
          const Value is_small =
              b.binary(Opcode::ult, first,
                       b.constant(type, (std::uint64_t{1} << (bit_width(type) - 1)) - steps_at_a_time));
          const Value fits =
              b.binary(Opcode::bit_and, is_small, b.binary(test.comparison(), last, test.limit));
          b.when(b.logical_not(fits), [&] { b.exit(done, parameters); });
          return take_steps(op, *counted, parameters);
        });
        b.emit({.code = Opcode::unreachable});
        return Values{};
      });
      b.loop(rest, [&](Label, const Values& parameters) { return iterate(op, parameters, Cloner(b), {}); });
      b.emit({.code = Opcode::unreachable});
    });
  }

  Uniformity uniformity_;
};

template <class Pass>
bool unroll_with(Function& kernel, Explanation& explanation) {
  Pass pass(kernel, explanation);
  pass.run();
  if (pass.changed()) simplify(kernel);
  return pass.changed();
}

}  // namespace

void unroll_short_loops(Function& kernel, Explanation& explanation) {
  while (unroll_with<ShortLoopUnroller>(kernel, explanation)) {
  }
}

bool unroll_row_walks(Function& kernel, Explanation& explanation) {
  return unroll_with<RowWalkUnroller>(kernel, explanation);
}

}  // namespace kw::passes
