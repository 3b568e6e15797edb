#include "bridge/batching/merging_proof.hpp"

#include <fmt/format.h>

#include "bridge/batching/independence_proof.hpp"

namespace kw::detail {
namespace {

class MergingProof final : public IndependenceProof {
 public:
  MergingProof(const SymbolicValues::Readings& may_wrap, const SlottedCall& call,
               const BoundArguments& arguments, Wide max_requests, Wide max_elements)
      : IndependenceProof(may_wrap, call.state(), arguments, Items::move),
        call_(call),
        is_ragged_(call.find(SlotRole::offsets) != nullptr),
        max_items_(is_ragged_ ? max_requests : max_elements),
        max_elements_(max_elements),
        item_(values_.positional_symbol(0, max_items_ - 1)),
        first_(is_ragged_ ? values_.positional_symbol(0, max_elements) : item_),
        count_(is_ragged_ ? values_.known.symbol(0, max_elements) : Sum(1)),
        items_(at_least(item_ + 1, max_items_)),
        elements_(is_ragged_ ? at_least(first_ + count_, max_elements_) : items_) {}

 private:
  Sum at_least(const Sum& least, Wide most) {
    Sum total = values_.positional_symbol(0, most);
    values_.known.assume_always(total - least);
    return total;
  }

  [[nodiscard]] bool is_divided(std::size_t parameter) const override {
    return call_.role(parameter) != SlotRole::shared;
  }

  std::optional<Sum> meaning_of(const ir::Op& op) override {
    if (op.code == ir::Opcode::global_id) return op.immediate == 0 ? item_ : Sum(0);
    if (op.code == ir::Opcode::global_size) return op.immediate == 0 ? items_ : Sum(1);
    if (op.code == ir::Opcode::base) return values_.positional_symbol(0, Wide{1} << 62);
    if (op.code != ir::Opcode::length) return std::nullopt;
    const SlotRole role = call_.role(parameter_of(op));
    if (role == SlotRole::offsets) return items_ + 1;
    return role == SlotRole::output ? items_ : elements_;
  }

  bool judge(const BufferAccess& access) override {
    const SlotRole role = call_.role(access.parameter);
    if (role == SlotRole::shared) return false;
    const ir::Parameter& parameter = kernel_.function.parameters[access.parameter];
    const Wide element = parameter.layout.size;
    if (role == SlotRole::offsets) {
      const Sum place = access.offset - item_ * element;
      if (access.op.code == ir::Opcode::load && access.size == element && (place == 0 || place == element)) {
        values_.define(access.op.result(), place == 0 ? first_ : first_ + count_);
      } else {
        object(access.op, fmt::format("reads more of '{}' than its own offset and the next", parameter.name));
      }
      return true;
    }
    const bool is_per_item = role == SlotRole::output;
    const Sum place = access.offset - (is_per_item ? item_ : first_) * element;
    const Sum room = (is_per_item ? Sum(1) : count_) * element;
    if (values_.varies(place) || !values_.known.proves(place) ||
        !values_.known.proves(room - place - access.size)) {
      object(access.op,
             fmt::format("may reach an element of '{}' that is not the item's own", parameter.name));
    }
    return true;
  }

  const SlottedCall& call_;
  const bool is_ragged_;
  const Wide max_items_;
  const Wide max_elements_;
  const Sum item_;
  /// The item's own elements.
  const Sum first_;
  const Sum count_;
  /// Of the whole batch.
  const Sum items_;
  const Sum elements_;
};

}  // namespace

std::optional<std::string> objection_to_merging(const SlottedCall& call, std::uint64_t max_requests,
                                                std::uint64_t max_elements) {
  if (call.state().requirements.observes_groups)
    return "it uses groups or subgroups, which would hold the items of several requests";
  const BoundArguments arguments = bind_arguments(call.state().function, call.arguments({}, {}, {}));
  return IndependenceProof::objection_of<MergingProof>(call, arguments, max_requests, max_elements);
}

}  // namespace kw::detail
