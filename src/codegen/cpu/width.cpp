#include "codegen/cpu/width.hpp"

#include <algorithm>
#include <bit>
#include <iterator>
#include <limits>
#include <set>

#include "ir/traits.hpp"
#include "ir/walk.hpp"
#include "passes/cost.hpp"
#include "passes/loops.hpp"
#include "passes/polling.hpp"
#include "passes/stack_rows.hpp"
#include "passes/uniformity.hpp"

namespace kw::codegen::cpu {
namespace {

using ir::Op;
using ir::Opcode;

constexpr std::size_t large_kernel_ops = 600;
// More would leave half of each vector idle in the usual group of 16 by 16.
constexpr unsigned most_lanes_chosen = 16;

/// Whether a loop polls an object that the kernel writes afterwards, as it does with a lock. The lane that is
/// to write would be masked off until the waiting lanes give up, which they never do.
bool may_wait_for_another_lane(const ir::Region& region, std::set<ir::ObjectId>& polled) {
  for (const Op& op : region) {
    if (ir::writes_memory(op) && polled.contains(op.object)) return true;
    for (const ir::Region& inner : op.regions) {
      if (may_wait_for_another_lane(inner, polled)) return true;
    }
    if (op.code == Opcode::loop) polled.merge(passes::polled_objects(op));
  }
  return false;
}

/// Whether each lane runs the loop for its own number of steps, through its own stretch of a buffer, and does
/// little else. Gathers and idle lanes then cost several times what the vector arithmetic saves.
bool walks_own_stretch(const Op& loop, const ir::Function& kernel, const passes::Uniformity& uniformity,
                       const std::vector<const Op*>& definitions) {
  constexpr std::size_t max_ops_per_gather = 20;
  if (!uniformity.exits[loop.label].is_split) return false;
  const auto moves_by_constant = [&](const Op& op) {
    return op.operands.size() == 2 && definitions[op.operands[1]]->code == Opcode::constant;
  };
  std::set<ir::Value> cursors;
  const Op& last = loop.regions[0].back();
  for (std::size_t i = 0; last.code == Opcode::repeat && last.label == loop.label && i < last.operands.size();
       ++i) {
    const Op& next = *definitions[last.operands[i]];
    if (next.code == Opcode::add && moves_by_constant(next) && next.operands[0] == loop.parameters[i] &&
        !uniformity.shapes[next.operands[0]].is_affine()) {
      cursors.insert(next.operands[0]);
    }
  }
  std::size_t gathers = 0;
  bool reads_at_cursor = false;
  bool has_math = false;
  ir::for_each_op(loop.regions[0], [&](const Op& op) {
    const bool follows_cursor = !op.operands.empty() && cursors.contains(op.operands[0]);
    if (follows_cursor && (op.code == Opcode::sext || op.code == Opcode::zext || moves_by_constant(op)) &&
        ir::has(op.code, ir::pure)) {
      cursors.insert(op.result());
    }
    has_math |= op.code == Opcode::math;
    if (op.code != Opcode::load || kernel.objects[op.object].space != ir::Space::buffer) return;
    gathers += uniformity.shapes[op.operands[0]].is_affine() ? 0 : 1;
    reads_at_cursor |= follows_cursor;
  });
  return reads_at_cursor && !has_math && ir::count_ops(loop.regions[0]) <= gathers * max_ops_per_gather;
}

/// Whether the offset is made of that value and constants.
bool is_scaled_from(ir::Value offset, ir::Value source, const std::vector<const Op*>& definitions) {
  while (offset != source) {
    const Op& made = *definitions[offset];
    const bool moves =
        ir::adds_or_multiplies(made.code) && definitions[made.operands[1]]->code == Opcode::constant;
    if (!moves && !ir::resizes(made.code)) return false;
    offset = made.operands[0];
  }
  return true;
}

/// Whether only its group tells an item from the others, as in a kernel that is launched in groups of one.
bool tells_only_groups_apart(const ir::Function& kernel) {
  bool asks_for_group = false;
  bool asks_for_item = false;
  ir::for_each_op(kernel.body, [&](const Op& op) {
    asks_for_group |= op.code == Opcode::group_id;
    asks_for_item |=
        op.code == Opcode::global_id || op.code == Opcode::local_id || op.code == Opcode::local_index;
  });
  return asks_for_group && !asks_for_item;
}

/// Whether the loop waits for the divider, however wide its vectors, and keeps so many of them that two
/// registers for each would spill.
bool divides_and_is_crowded(const Op& loop, const passes::Uniformity& uniformity) {
  constexpr std::size_t most_kept_vectors = 5;
  const std::set<ir::Value> inside = passes::defined_in(loop);
  std::set<ir::Value> kept(loop.parameters.begin(), loop.parameters.end());
  bool divides = false;
  for (const Op& op : loop.regions[0]) {
    const bool is_root =
        op.code == Opcode::math && static_cast<ir::MathFunction>(op.immediate) == ir::MathFunction::sqrt;
    divides |= (op.code == Opcode::fdiv || is_root) && !uniformity.shapes[op.result()].is_uniform();
    std::ranges::copy_if(op.operands, std::inserter(kept, kept.end()),
                         [&](ir::Value v) { return !inside.contains(v); });
  }
  std::erase_if(kept, [&](ir::Value value) { return uniformity.shapes[value].is_affine(); });
  return divides && kept.size() > most_kept_vectors && !uniformity.exits[loop.label].is_split;
}

/// The length of the shortest rows of a tile that items index by their x. Groups are seldom wider.
std::uint64_t widest_group(const ir::Function& kernel, const std::vector<const Op*>& definitions) {
  std::uint64_t widest = std::numeric_limits<std::uint64_t>::max();
  ir::for_each_op(kernel.body, [&](const Op& op) {
    if (op.code != Opcode::check_part) return;
    const Op* index = definitions[op.operands[0]];
    while (ir::resizes(index->code)) index = definitions[index->operands[0]];
    const Op& limit = *definitions[op.operands[1]];
    if (index->code == Opcode::local_id && index->immediate == 0 && limit.code == Opcode::constant)
      widest = std::min(widest, limit.immediate);
  });
  return widest;
}

unsigned lanes_by_registers(const ir::Function& kernel, bool loops_on_doubles, const Target& target,
                            passes::Explanation& explanation) {
  const unsigned floats = target.register_bytes / sizeof(float);
  if (loops_on_doubles) return explanation.choose_width(floats, "that many doubles fill two registers");
  if (is_large(kernel))
    return explanation.choose_width(floats, "the kernel is large, so each value gets one register");
  if (2 * floats > most_lanes_chosen)
    return explanation.choose_width(most_lanes_chosen, "more lanes would idle in a group of 16 by 16");
  return explanation.choose_width(2 * floats, "two registers for each value hide the latency of arithmetic");
}

}  // namespace

bool is_large(const ir::Function& kernel) { return ir::count_ops(kernel.body) > large_kernel_ops; }

bool follows_links(const Op& loop, const ir::Function& kernel, const std::vector<const Op*>& definitions) {
  if (loop.code != Opcode::loop) return false;
  const Op& last = loop.regions[0].back();
  if (last.code != Opcode::repeat || last.label != loop.label) return false;
  for (std::size_t i = 0; i < last.operands.size(); ++i) {
    const Op& next = *definitions[last.operands[i]];
    if (next.code == Opcode::load && kernel.objects[next.object].space == ir::Space::buffer &&
        is_scaled_from(next.operands[0], loop.parameters[i], definitions)) {
      return true;
    }
  }
  return false;
}

bool updates_records_along_lists(const ir::Function& kernel) {
  const std::vector<const Op*> definitions = ir::definitions(kernel);
  bool follows = false;
  bool updates = false;
  ir::for_each_op(kernel.body, [&](const Op& op) {
    follows |= follows_links(op, kernel, definitions);
    if (op.code != Opcode::store || kernel.objects[op.object].space != ir::Space::buffer) return;
    const Op* place = definitions[op.operands[0]];
    while (ir::adds_or_multiplies(place->code) || ir::resizes(place->code))
      place = definitions[place->operands[0]];
    updates |= place->code == Opcode::load && kernel.parameters[kernel.objects[op.object].parameter].reads;
  });
  return follows && updates;
}

unsigned lanes_for_row_walks(unsigned lanes, const Target& target, passes::Explanation& explanation) {
  const unsigned floats = target.register_bytes / sizeof(float);
  if (lanes <= floats) return lanes;
  return explanation.choose_width(
      floats, "each item walks its own row, and more rows would push each other out of the cache");
}

unsigned choose_rows(const ir::Function& body) {
  // At two registers each, these fill half of the smallest register file.
  constexpr unsigned most_vectors = 4;
  constexpr std::size_t largest_stacked_body = 300;
  if (passes::code_size(body.body) > largest_stacked_body) return 1;
  const unsigned vectors = passes::vectors_per_stacked_row(body);
  return vectors == 0 ? 1 : std::max(most_vectors / vectors, 1U);
}

unsigned choose_lanes(const ir::Function& kernel, const Target& target, passes::Explanation& explanation) {
  if (tells_only_groups_apart(kernel))
    return explanation.choose_width(1, "the items of a group all do the same");
  const passes::Uniformity uniformity = passes::analyse_uniformity(kernel);
  const std::vector<const Op*> definitions = ir::definitions(kernel);
  bool has_doubles = false;
  std::size_t loops = 0;
  std::size_t walks = 0;
  bool is_crowded = false;
  ir::for_each_op(kernel.body, [&](const Op& op) {
    for (const ir::Value result : op.results)
      has_doubles |= kernel.types[result] == ir::Type::f64 && !uniformity.shapes[result].is_uniform();
    if (op.code != Opcode::loop) return;
    ++loops;
    is_crowded |= divides_and_is_crowded(op, uniformity);
    walks += walks_own_stretch(op, kernel, uniformity, definitions) ? 1 : 0;
  });
  std::set<ir::ObjectId> polled;
  if (walks != 0 && walks == loops)
    return explanation.choose_width(
        1, "each item walks its own stretch of a buffer, which scalar code does faster");
  if (may_wait_for_another_lane(kernel.body, polled))
    return explanation.choose_width(1, "an item may wait in a loop for another");
  unsigned lanes = lanes_by_registers(kernel, has_doubles && loops != 0, target, explanation);
  if (const unsigned floats = target.register_bytes / sizeof(float); is_crowded && lanes > floats)
    lanes = explanation.choose_width(floats,
                                     "a loop that waits for divisions would only spill a second register");
  const std::uint64_t widest = widest_group(kernel, definitions);
  if (widest < 4 || widest >= lanes) return lanes;
  return explanation.choose_width(static_cast<unsigned>(std::bit_floor(widest)),
                                  "the rows of its tiles are no longer");
}

}  // namespace kw::codegen::cpu
