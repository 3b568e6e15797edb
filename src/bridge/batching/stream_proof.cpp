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
// Offsets wrap, so past this a later layer's could come round to an earlier part.
constexpr Wide max_divided_bytes = Wide{1} << 62;

/// Items keep their positions in a micro-batch, so only their accesses matter. It runs twice: first to guess
/// the strides, and then to prove them. A buffer that is only read goes whole if that fails.
class StreamProof final : public IndependenceProof {
 public:
  StreamProof(const SymbolicValues::Readings& may_wrap, const StreamPlan& plan,
              const providers::Dispatch& grid, const BoundArguments& arguments,
              std::vector<DividedBuffer>& buffers, bool is_guessing)
      : IndependenceProof(may_wrap, plan.state, arguments, Items::stay),
        plan_(plan),
        grid_(grid),
        buffers_(buffers),
        is_guessing_(is_guessing),
        layer_(values_.positional_symbol(0, plan.layer_count - 1)),
        bytes_set_(buffers.size()) {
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
  }

 private:
  [[nodiscard]] bool is_divided(std::size_t parameter) const override {
    return buffers_[parameter].stride != 0;
  }

  std::optional<Sum> meaning_of(const ir::Op& op) override {
    using ir::Opcode;
    if (op.code == Opcode::length) return Wide{arguments_.bindings[parameter_of(op)].length};
    if (op.code == Opcode::base) {
      leave_whole(op, "depends on the address of '{}', which differs between micro-batches");
      return std::nullopt;
    }
    const std::size_t d = op.immediate;
    if (op.code == Opcode::global_id) return global_ids_.at(d);
    if (op.code == Opcode::local_id) return local_ids_.at(d);
    if (op.code == Opcode::group_id) return group_ids_.at(d);
    if (op.code == Opcode::group_size) return Wide{grid_.group_size.at(d)};
    if (op.code == Opcode::global_size) return Wide{grid_.items.at(d)};
    return Wide{divide_up(grid_.items.at(d), grid_.group_size.at(d))};
  }

  /// Objects if the buffer is written, since the copies on several devices could not be merged.
  void leave_whole(const ir::Op& op, fmt::format_string<const std::string&> objection) {
    const ir::Parameter& parameter = kernel_.function.parameters[parameter_of(op)];
    if (parameter.writes) {
      object(op, fmt::format(objection, parameter.name));
    } else {
      buffers_[parameter_of(op)] = {};
    }
  }

  void guess(const BufferAccess& access) {
    DividedBuffer& buffer = buffers_[access.parameter];
    const Wide stride = access.offset.factor_of(only_symbol(layer_));
    if (buffer.stride == 0 && stride > 0 && stride * plan_.layer_count < max_divided_bytes &&
        stride % kernel_.function.parameters[access.parameter].layout.size == 0) {
      buffer.stride = buffer.reach = static_cast<std::uint64_t>(stride);
    }
  }

  void prove(const BufferAccess& access) {
    const ir::Parameter& parameter = kernel_.function.parameters[access.parameter];
    DividedBuffer& buffer = buffers_[access.parameter];
    if (buffer.stride == 0) {
      return leave_whole(access.op,
                         "writes to '{}', which it does not index by kw::global_id() alone, so its "
                         "items are not independent");
    }
    const Sum place = access.offset - layer_ * buffer.stride;
    const Sum end = place + access.size;
    std::optional<Wide> reach;
    if (values_.known.proves(place)) {
      if (values_.known.proves(Wide{buffer.reach} - end)) {
        reach = buffer.reach;
      } else if (!parameter.writes) {
        reach = values_.known.upper_bound(end, buffer.stride + max_overlap_bytes);
      }
    }
    if (!reach) return leave_whole(access.op, "may reach an element of '{}' that belongs to another item");
    buffer.reach = round_up(static_cast<std::uint64_t>(*reach), parameter.layout.size);
    if (access.is_certain && !parameter.reads && place.is_constant() && plan_.thickness == 1) {
      // Stores that follow each other from the part's start.
      Wide& bytes_set = bytes_set_[access.parameter];
      if (place.constant <= bytes_set) bytes_set = std::max(bytes_set, end.constant);
      buffer.is_overwritten = bytes_set == buffer.stride;
    }
  }

  bool judge(const BufferAccess& access) override {
    if (is_guessing_) {
      guess(access);
    } else {
      prove(access);
    }
    return true;
  }

  const StreamPlan& plan_;
  const providers::Dispatch& grid_;
  std::vector<DividedBuffer>& buffers_;
  const bool is_guessing_;
  const Sum layer_;
  std::array<Sum, 3> local_ids_;
  std::array<Sum, 3> group_ids_;
  std::array<Sum, 3> global_ids_;
  std::vector<Wide> bytes_set_;
};

}  // namespace

Division divide_buffers(const StreamPlan& plan, const providers::Dispatch& grid,
                        const BoundArguments& arguments) {
  Division division{.buffers = std::vector<DividedBuffer>(arguments.bindings.size())};
  for (const bool is_guessing : {true, false}) {
    division.objection =
        IndependenceProof::objection_of<StreamProof>(plan, grid, arguments, division.buffers, is_guessing);
  }
  return division;
}

}  // namespace kw::detail
