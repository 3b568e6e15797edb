#include "bridge/batching/stream_proof.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/rounding.hpp"
#include "bridge/batching/independence_proof.hpp"

namespace kw::detail {
namespace {

// How far a layer may read past its own part, as a filter does. Each micro-batch copies that much twice.
constexpr Wide max_overlap_bytes = Wide{1} << 24;

/// It runs twice: first to guess the strides, with every buffer taken as whole, and then to prove them.
class StreamProof final : public IndependenceProof {
 public:
  StreamProof(const SymbolicValues::Readings& may_wrap, const StreamPlan& plan,
              const providers::Dispatch& grid, const BoundArguments& arguments,
              std::optional<std::size_t> first_item_parameter, std::vector<DividedBuffer>& buffers,
              bool is_guessing)
      : IndependenceProof(may_wrap, plan.state, arguments),
        plan_(plan),
        grid_(grid),
        first_item_parameter_(first_item_parameter),
        buffers_(buffers),
        is_guessing_(is_guessing),
        layer_(values_.positional_symbol(0, plan.layer_count - 1)),
        layer_in_job_(values_.known.symbol(0, plan.layer_count - 1)),
        bytes_set_(buffers.size()) {
    values_.known.assume_always(layer_in_job_ - layer_);
    for (std::size_t d = 0; d < 3; ++d) {
      const Wide items = grid.items.at(d);
      const Wide group = plan.state.requirements.observes_groups ? grid.group_size.at(d) : 1;
      local_ids_.at(d) = group == 1 ? Sum(0) : values_.known.symbol(0, group - 1);
      group_ids_.at(d) = d == plan.dimension ? layer_ : Sum(0);
      if (d != plan.dimension && items > group)
        group_ids_.at(d) = values_.known.symbol(0, (items - 1) / group);
      global_ids_.at(d) = group_ids_.at(d) * group + local_ids_.at(d);
      values_.known.assume_always(items - 1 - global_ids_.at(d));
    }
    values_.known.assume_always(Wide{grid.items.at(plan.dimension)} - 1 - position() - first_item());
  }

 private:
  [[nodiscard]] const Sum& position() const { return global_ids_.at(plan_.dimension); }
  [[nodiscard]] Sum first_item() const { return (layer_in_job_ - layer_) * plan_.thickness; }

  [[nodiscard]] bool is_divided(std::size_t parameter) const override {
    return !is_guessing_ && buffers_[parameter].stride != 0;
  }

  Sum divided_length(std::size_t parameter) {
    const Wide whole = arguments_.bindings[parameter].length;
    const Wide stride = buffers_[parameter].stride / kernel_.function.parameters[parameter].layout.size;
    Sum length = values_.positional_symbol(0, whole);
    // If the whole has room for all items, then each part has room for its own.
    if (whole * plan_.thickness >= stride * grid_.items.at(plan_.dimension))
      values_.known.assume_always(length * plan_.thickness - (position() + 1) * stride);
    return length;
  }

  std::optional<Sum> meaning_of(const ir::Op& op) override {
    using ir::Opcode;
    if (op.code == Opcode::length) return divided_length(parameter_of(op));
    if (op.code == Opcode::parameter) {
      return op.immediate == first_item_parameter_ ? std::optional(argument_of(op) + first_item())
                                                   : std::nullopt;
    }
    const std::size_t d = op.immediate;
    if (op.code == Opcode::global_id) return global_ids_.at(d);
    if (op.code == Opcode::local_id) return local_ids_.at(d);
    if (op.code == Opcode::group_id) return group_ids_.at(d);
    if (op.code == Opcode::group_size) return Wide{grid_.group_size.at(d)};
    const bool counts_items = op.code == Opcode::global_size;
    const Wide whole =
        counts_items ? grid_.items.at(d) : divide_up(grid_.items.at(d), grid_.group_size.at(d));
    if (d != plan_.dimension) return whole;
    Sum part = values_.positional_symbol(1, whole);
    values_.known.assume_always(part - 1 - (counts_items ? position() : layer_));
    return part;
  }

  bool judge(const BufferAccess& access) override {
    const ir::Parameter& parameter = kernel_.function.parameters[access.parameter];
    DividedBuffer& buffer = buffers_[access.parameter];
    if (is_guessing_) {
      const Wide stride = access.offset.factor_of(only_symbol(layer_));
      if (buffer.stride == 0 && stride > 0 && stride % parameter.layout.size == 0)
        buffer.stride = buffer.reach = static_cast<std::uint64_t>(stride);
      return true;
    }
    if (buffer.stride == 0) {
      // The first item's number may make an index the same in the whole and in a part, but it is still
      // shared.
      if (parameter.writes && !values_.varies(access.offset)) {
        object(access.op,
               fmt::format("writes to '{}', which it does not index by kw::global_id() alone, so its "
                           "items are not independent",
                           parameter.name));
      }
      return false;
    }
    const Sum place = access.offset - layer_ * buffer.stride;
    const Sum end = place + access.size;
    std::optional<Wide> reach;
    if (!values_.varies(place) && values_.known.proves(place)) {
      if (values_.known.proves(Wide{buffer.reach} - end)) {
        reach = buffer.reach;
      } else if (!parameter.writes) {
        reach = values_.known.upper_bound(end, buffer.stride + max_overlap_bytes);
      }
    }
    if (!reach) {
      object(access.op,
             fmt::format("may reach an element of '{}' that belongs to another item", parameter.name));
      return true;
    }
    buffer.reach = round_up(static_cast<std::uint64_t>(*reach), parameter.layout.size);
    if (access.is_certain && !parameter.reads && place.is_constant() && plan_.thickness == 1) {
      // Stores that follow each other from the part's start.
      Wide& bytes_set = bytes_set_[access.parameter];
      if (place.constant <= bytes_set) bytes_set = std::max(bytes_set, end.constant);
      buffer.is_overwritten = bytes_set == buffer.stride;
    }
    return true;
  }

  const StreamPlan& plan_;
  const providers::Dispatch& grid_;
  const std::optional<std::size_t> first_item_parameter_;
  std::vector<DividedBuffer>& buffers_;
  const bool is_guessing_;
  /// Within its launch, be that the whole job or a part.
  const Sum layer_;
  const Sum layer_in_job_;
  std::array<Sum, 3> local_ids_;
  std::array<Sum, 3> group_ids_;
  std::array<Sum, 3> global_ids_;
  std::vector<Wide> bytes_set_;
};

}  // namespace

Division divide_buffers(const StreamPlan& plan, const providers::Dispatch& grid,
                        const BoundArguments& arguments, std::optional<std::size_t> first_item_parameter) {
  Division division{.buffers = std::vector<DividedBuffer>(arguments.bindings.size())};
  for (const bool is_guessing : {true, false}) {
    division.objection = IndependenceProof::objection_of<StreamProof>(
        plan, grid, arguments, first_item_parameter, division.buffers, is_guessing);
  }
  return division;
}

}  // namespace kw::detail
