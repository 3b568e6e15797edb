#include "passes/uniformity.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "ir/requirements.hpp"
#include "ir/traits.hpp"
#include "ir/walk.hpp"
#include "passes/rewriter.hpp"

namespace kw::passes {
namespace {

using namespace ir;
using Kind = Shape::Kind;

constexpr Shape uniform{Kind::exact, 0};
constexpr Shape varying{Kind::varying, 0};

Shape merge(Shape a, Shape b) {
  if (a.kind == Kind::unreached) return b;
  if (b.kind == Kind::unreached) return a;
  if (!a.is_affine() || !b.is_affine() || a.stride != b.stride) return varying;
  return {std::max(a.kind, b.kind), a.stride};
}

class ShapeRules {
 public:
  ShapeRules(const Function& kernel, const std::vector<Shape>& shapes)
      : kernel_(kernel),
        shapes_(shapes),
        definitions_(definitions(kernel)),
        spans_rows_(requirements_of(kernel).observes_subgroups) {}

  [[nodiscard]] Shape of(const Op& op) const {
    if (op.code == Opcode::global_id || op.code == Opcode::local_id)
      return spans_rows_ ? varying : Shape{Kind::exact, op.immediate == 0 ? 1 : 0};
    if (op.code == Opcode::local_index || op.code == Opcode::subgroup_lane) return {Kind::exact, 1};
    if (has(op.code, convergent))
      return op.code == Opcode::subgroup_shuffle || op.code == Opcode::subgroup_scan ? varying : uniform;
    if (op.code == Opcode::atomic) return varying;
    if (op.code == Opcode::load && kernel_.objects[op.object].space == Space::local) return varying;
    const auto all = [&](auto test) {
      return std::ranges::all_of(op.operands, [&](Value value) { return (shapes_[value].*test)(); });
    };
    if (all(&Shape::is_uniform)) return uniform;
    if (!all(&Shape::is_affine) || !is_integer(kernel_.types[op.result()])) return varying;
    if (op.code == Opcode::select) {
      return shapes_[op.operands[0]].is_uniform() ? merge(shapes_[op.operands[1]], shapes_[op.operands[2]])
                                                  : varying;
    }
    if (op.code >= Opcode::trunc && op.code <= Opcode::sext) return of_resize(op);
    return op.code >= Opcode::add && op.code <= Opcode::urem ? of_arithmetic(op) : varying;
  }

 private:
  /// Whether a whole vector spans less than half the type's range, so that it wraps at most once.
  static bool is_gentle(Shape shape, Type type) {
    if (type == Type::boolean) return false;
    const std::int64_t limit = (std::int64_t{1} << (bit_width(type) - 2)) / (max_lanes / 2);
    return shape.stride > -limit && shape.stride < limit;
  }

  [[nodiscard]] Shape of_resize(const Op& op) const {
    const Shape shape = shapes_[op.operands[0]];
    const Type to = kernel_.types[op.result()];
    if (op.code == Opcode::trunc)
      return to == Type::boolean ? varying : Shape{shape.kind, sign_extend(shape.stride, to)};
    return is_gentle(shape, kernel_.types[op.operands[0]]) ? Shape{Kind::guarded, shape.stride} : varying;
  }

  [[nodiscard]] Shape of_arithmetic(const Op& op) const {
    const Type type = kernel_.types[op.result()];
    const Shape a = shapes_[op.operands[0]];
    const Shape b = shapes_[op.operands[1]];
    const auto known = constant_of(*definitions_[op.operands[1]]);
    const auto with_stride = [&](std::uint64_t stride) {
      return Shape{std::max(a.kind, b.kind), sign_extend(stride, type)};
    };
    const auto x = static_cast<std::uint64_t>(a.stride);
    const auto y = static_cast<std::uint64_t>(b.stride);
    if (op.code == Opcode::add) return with_stride(x + y);
    if (op.code == Opcode::sub) return with_stride(x - y);
    if (op.code == Opcode::mul && known) return with_stride(x * *known);
    if (op.code == Opcode::mul && x == 0 && y == 0) return with_stride(0);
    if (op.code == Opcode::shl && known) return with_stride(x << (*known % bit_width(type)));

    // Splitting a flat index into a row and a column keeps a vector whole unless it straddles two rows.
    if (!b.is_uniform() || a.stride < 0 || !is_gentle(a, type)) return varying;
    const bool is_shift = op.code == Opcode::lshr || op.code == Opcode::ashr;
    const bool is_mask = op.code == Opcode::bit_and && known && std::has_single_bit(*known + 1);
    if (!has(op.code, divides) && !is_mask && !(is_shift && known)) return varying;
    if (known) {
      const std::uint64_t row =
          is_shift ? std::uint64_t{1} << (*known % bit_width(type)) : *known + (is_mask ? 1 : 0);
      if (row < x * max_lanes) return varying;
    }
    const bool is_column = is_mask || op.code == Opcode::srem || op.code == Opcode::urem;
    return {Kind::guarded, is_column ? a.stride : 0};
  }

  const Function& kernel_;
  const std::vector<Shape>& shapes_;
  std::vector<const Op*> definitions_;
  /// The lanes are a subgroup.
  bool spans_rows_;
};

class Analyser {
 public:
  Analyser(const Function& kernel, Premise premise)
      : kernel_(kernel),
        premise_(premise),
        result_{std::vector<Shape>(kernel.types.size()), std::vector<Join>(kernel.label_count),
                std::vector<Join>(kernel.label_count)},
        rules_(kernel, result_.shapes),
        constructs_(constructs(kernel)),
        exit_counts_(kernel.label_count),
        repeat_counts_(kernel.label_count) {
    for_each_op(kernel.body, [&](const Op& op) {
      if (op.code == Opcode::exit) ++exit_counts_[op.label];
      if (op.code == Opcode::repeat) ++repeat_counts_[op.label];
    });
  }

  Uniformity run() {
    open_ = {{result_.exits.data(), false}};
    while (std::exchange(changed_, false)) visit(kernel_.body);
    return std::move(result_);
  }

 private:
  struct OpenJoin {
    Join* join;
    bool is_repeat;
  };

  void raise(bool& flag, bool value) {
    changed_ |= value && !flag;
    flag |= value;
  }

  void raise(Value value, Shape shape) {
    const Shape merged = merge(result_.shapes[value], shape);
    changed_ |= merged != result_.shapes[value];
    result_.shapes[value] = merged;
  }

  void pass(const std::vector<Value>& from, const std::vector<Value>& to, bool blends) {
    for (std::size_t i = 0; i < from.size(); ++i) {
      raise(to[i], blends || premise_ == Premise::all_varying ? varying : result_.shapes[from[i]]);
    }
  }

  void visit_jump(const Op& op) {
    const bool is_repeat = op.code == Opcode::repeat;
    Join& target = (is_repeat ? result_.repeats : result_.exits)[op.label];
    bool may_recur = (is_repeat ? repeat_counts_ : exit_counts_)[op.label] > 1;
    for (auto crossed = open_.rbegin(); crossed->join != &target; ++crossed) {
      raise(target.is_split, crossed->join->is_split);
      raise(crossed->join->loses_lanes, target.is_split);
      may_recur |= crossed->is_repeat;
    }
    raise(target.blends, target.is_split && may_recur);
    if (!op.operands.empty()) pass(op.operands, receivers(op, *constructs_[op.label]), target.blends);
  }

  void visit_construct(const Op& op) {
    const std::size_t outer_count = open_.size();
    Join& end = result_.exits[op.label];
    open_.push_back({&end, false});
    if (op.code == Opcode::branch) raise(end.is_split, !result_.shapes[op.operands[0]].is_uniform());
    if (op.code == Opcode::loop) {
      open_.push_back({&result_.repeats[op.label], true});
      pass(op.operands, op.parameters, false);
    }
    for (const Region& region : op.regions) visit(region);
    open_.resize(outer_count);
  }

  [[nodiscard]] Shape shape_of(const Op& op) const {
    if (premise_ == Premise::across_rows && (op.code == Opcode::global_id || op.code == Opcode::local_id))
      return op.immediate == 1 ? varying : uniform;
    if (premise_ == Premise::one_lane) return uniform;
    return premise_ == Premise::all_varying && !op.operands.empty() ? varying : rules_.of(op);
  }

  void visit(const Region& region) {
    for (const Op& op : region) {
      if (!op.regions.empty()) {
        visit_construct(op);
      } else if (has(op.code, has_label)) {
        visit_jump(op);
      } else if (!op.results.empty()) {
        raise(op.result(), shape_of(op));
      }
    }
  }

  const Function& kernel_;
  Premise premise_;
  Uniformity result_;
  ShapeRules rules_;
  std::vector<const Op*> constructs_;
  std::vector<unsigned> exit_counts_;
  std::vector<unsigned> repeat_counts_;
  std::vector<OpenJoin> open_;
  bool changed_ = true;
};

}  // namespace

Uniformity analyse_uniformity(const Function& kernel, Premise premise) {
  return Analyser(kernel, premise).run();
}

}  // namespace kw::passes
