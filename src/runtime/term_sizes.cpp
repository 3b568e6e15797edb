#include "runtime/term_sizes.hpp"

#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "ir/walk.hpp"

namespace kw::detail {
namespace {

/// The size of a zero, and of what has no value yet. fmin and fmax pass over it, and a product keeps it.
constexpr double no_size = std::numeric_limits<double>::quiet_NaN();
/// A size that still shrinks after so many passes over the kernel may do so for ever.
constexpr int passes_to_settle = 8;

double size_of_constant(std::uint64_t bits, ir::Type type) {
  auto value = static_cast<double>(ir::sign_extend(bits, type));
  if (type == ir::Type::f32) value = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  if (type == ir::Type::f64) value = std::bit_cast<double>(bits);
  return value == 0 ? no_size : std::abs(value);
}

bool only_converts(const ir::Op& op) {
  using enum ir::Opcode;
  return op.code == fneg || op.code == fconvert || op.code == signed_to_float || op.code == unsigned_to_float;
}

struct Estimate {
  double size = no_size;
  /// It comes from a sum, so its value may be far below its size.
  bool may_have_cancelled = false;
};

/// Follows magnitudes through the kernel. Where several reach one place, the smallest counts.
class TermSizes {
 public:
  TermSizes(const ir::Function& kernel, std::span<const double> arguments,
            const std::array<std::uint64_t, 3>& items)
      : kernel_(kernel), arguments_(arguments), items_(items) {
    for (const ir::Object& object : kernel.objects) {
      const double otherwise = object.space == ir::Space::constant ? 0 : no_size;
      objects_.push_back({object.parameter != ir::none ? arguments[object.parameter] : otherwise});
    }
    for (; std::exchange(has_changed_, false); ++passes_) {
      ir::for_each_op(kernel.body, [&](const ir::Op& op) { follow(op); });
    }
  }

  [[nodiscard]] double of(ir::ObjectId object) const { return objects_[object].size; }

 private:
  void join(Estimate& estimate, Estimate other) {
    if (other.may_have_cancelled && !std::exchange(estimate.may_have_cancelled, true)) has_changed_ = true;
    if (std::isnan(other.size) || other.size >= estimate.size) return;
    estimate.size = passes_ < passes_to_settle ? other.size : 0;
    has_changed_ = true;
  }

  void follow(const ir::Op& op) {
    using enum ir::Opcode;
    if (op.code == loop || op.code == exit || op.code == repeat) {
      if (op.label == ir::function_label) return;
      const auto& receivers = op.code == loop ? op.parameters : ir::receivers(op, *constructs_[op.label]);
      for (std::size_t i = 0; i < receivers.size(); ++i) join(values_[receivers[i]], values_[op.operands[i]]);
    } else if (op.regions.empty()) {
      if (!op.results.empty()) join(values_[op.result()], estimate_of(op));
      const bool writes = (op.code == store || op.code == atomic) && op.operands.size() > 1;
      if (writes) join(objects_[op.object], values_[op.operands.back()]);
    }
  }

  [[nodiscard]] Estimate estimate_of(const ir::Op& op) const {
    using enum ir::Opcode;
    const auto size = [&](std::size_t i) { return values_[op.operands[i]].size; };
    const auto cancelled = [&](std::size_t i) { return values_[op.operands[i]].may_have_cancelled; };
    if (only_converts(op)) return values_[op.operands[0]];
    switch (op.code) {
      case constant:
        return {size_of_constant(op.immediate, kernel_.types[op.result()])};
      case parameter:
        return {arguments_[op.immediate]};
      case global_size:
        return {static_cast<double>(items_.at(op.immediate))};
      case load:
        return ir::is_float(kernel_.types[op.result()]) ? objects_[op.object] : Estimate{0};
      case fadd:
      case fsub:
        return {std::fmax(size(0), size(1)), true};
      case fmul:
        // One factor's error is scaled by the other's value, which its size says nothing about once it
        // cancels.
        return {cancelled(0) && cancelled(1) ? 0 : size(0) * size(1), cancelled(0) || cancelled(1)};
      case fdiv:
        // Too small a guess at the divisor would make the quotient too large.
        return {is_known(op.operands[1]) ? size(0) / size(1) : 0, cancelled(0)};
      case select:
        return {std::fmin(size(1), size(2)), cancelled(1) || cancelled(2)};
      default:
        return {0};
    }
  }

  [[nodiscard]] bool is_known(ir::Value value) const {
    using enum ir::Opcode;
    const ir::Op* op = definitions_[value];
    while (only_converts(*op)) op = definitions_[op->operands[0]];
    return op->code == constant || op->code == parameter || op->code == global_size;
  }

  const ir::Function& kernel_;
  const std::span<const double> arguments_;
  const std::array<std::uint64_t, 3> items_;
  const std::vector<const ir::Op*> definitions_ = ir::definitions(kernel_);
  const std::vector<const ir::Op*> constructs_ = ir::constructs(kernel_);
  std::vector<Estimate> values_ = std::vector<Estimate>(kernel_.types.size());
  std::vector<Estimate> objects_;
  int passes_ = 0;
  bool has_changed_ = true;
};

}  // namespace

std::vector<double> term_sizes(const ir::Function& kernel, std::span<const double> arguments,
                               const std::array<std::uint64_t, 3>& items) {
  const TermSizes sizes(kernel, arguments, items);
  std::vector<double> of_buffers(arguments.size());
  for (ir::ObjectId id = 0; id < kernel.objects.size(); ++id) {
    if (kernel.objects[id].space != ir::Space::buffer || !std::isfinite(sizes.of(id))) continue;
    of_buffers[kernel.objects[id].parameter] = sizes.of(id);
  }
  return of_buffers;
}

}  // namespace kw::detail
