#include "codegen/cpu/stretches.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "ir/traits.hpp"
#include "ir/walk.hpp"

namespace kw::codegen::cpu {
namespace {

using ir::Op;
using ir::Opcode;
using Level = Stretches::Level;

// Beyond this, loading a value is cheaper than computing it.
constexpr unsigned max_recomputed_ops = 16;

bool holds_barrier(const Op& op) {
  return op.code == Opcode::barrier || std::ranges::any_of(op.regions, [](const ir::Region& region) {
           return std::ranges::any_of(region, holds_barrier);
         });
}

bool returns(const Op& op) { return op.code == Opcode::exit && op.label == ir::function_label; }

/// Inlining turns a function's returns into exits from a block. At the kernel's end, they are returns again.
void open_last_block(ir::Region& body) {
  while (body.size() >= 2 && returns(body.back()) && body[body.size() - 2].code == Opcode::block) {
    body.pop_back();
    Op block = std::move(body.back());
    body.pop_back();
    ir::for_each_op(block.regions[0], [&](Op& op) {
      if (op.code == Opcode::exit && op.label == block.label)
        op = {.code = Opcode::exit, .label = ir::function_label, .location = op.location};
    });
    std::ranges::move(block.regions[0], std::back_inserter(body));
  }
}

class StretchFinder {
 public:
  explicit StretchFinder(const ir::Function& kernel)
      : kernel_(kernel),
        constructs_(ir::constructs(kernel)),
        sizes_(kernel.types.size()),
        result_{std::vector<Level>(kernel.types.size()), std::vector<bool>(kernel.label_count)} {}

  std::optional<Stretches> run() {
    result_.is_group_construct[ir::function_label] = true;
    while (std::exchange(changed_, false)) mark_constructs(kernel_.body);
    for (changed_ = true; std::exchange(changed_, false);) visit(kernel_.body);
    ir::for_each_op(kernel_.body, [&](const Op& op) {
      result_.is_one_row &= !ir::is_item_id(op.code) || op.immediate == 0;
    });
    return ways_part_ ? std::nullopt : std::optional(std::move(result_));
  }

 private:
  /// Returns whether the region holds a barrier or a jump to a group's construct.
  bool mark_constructs(const ir::Region& region) {
    bool found = false;
    for (const Op& op : region) {
      found |= op.code == Opcode::barrier;
      found |= ir::has(op.code, ir::jumps) && op.label != ir::none && result_.is_group_construct[op.label];
      for (const ir::Region& inner : op.regions) {
        if (!mark_constructs(inner)) continue;
        changed_ |= !result_.is_group_construct[op.label];
        found = result_.is_group_construct[op.label] = true;
      }
    }
    return found;
  }

  void raise(ir::Value value, Level level) {
    changed_ |= level > result_.levels[value];
    result_.levels[value] = std::max(result_.levels[value], level);
  }

  void pass(const Op& op) {
    ir::pass_values(op, constructs_, [&](ir::Value from, ir::Value to) {
      raise(to, result_.levels[from] == Level::group ? Level::group : Level::item);
    });
  }

  Level level_of(const Op& op) {
    if (ir::is_item_id(op.code)) return Level::recomputed;
    const bool reads_alike = op.code == Opcode::load && !op.access.is_volatile &&
                             kernel_.objects[op.object].space != ir::Space::local;
    if (!ir::has(op.code, ir::pure | ir::divides) && !reads_alike) return Level::item;
    Level level = Level::group;
    unsigned size = 1;
    for (const ir::Value operand : op.operands) {
      level = std::max(level, result_.levels[operand]);
      size += sizes_[operand];
    }
    if (level != Level::recomputed) return level;
    if (!ir::has(op.code, ir::pure) || ir::is_float(kernel_.types[op.result()]) || size > max_recomputed_ops)
      return Level::item;
    sizes_[op.result()] = size;
    return level;
  }

  void visit(const ir::Region& region) {
    for (const Op& op : region) {
      if (!op.regions.empty() && result_.is_group_construct[op.label]) {
        ways_part_ |= op.code == Opcode::branch && result_.levels[op.operands[0]] != Level::group;
        pass(op);
        for (const ir::Region& inner : op.regions) visit(inner);
      } else if (ir::has(op.code, ir::jumps)) {
        pass(op);
      } else {
        for (const ir::Value result : op.results)
          raise(result, op.regions.empty() ? level_of(op) : Level::item);
      }
    }
  }

  const ir::Function& kernel_;
  std::vector<const Op*> constructs_;
  std::vector<unsigned> sizes_;
  Stretches result_;
  bool changed_ = true;
  bool ways_part_ = false;
};

}  // namespace

bool Stretches::runs_once(const Op& op) const {
  const auto is_shared = [&](ir::Value value) { return levels[value] == Level::group; };
  return ir::is_check(op.code) ? std::ranges::all_of(op.operands, is_shared)
                               : !op.results.empty() && is_shared(op.result());
}

void enclose_last_stretch(ir::Function& kernel) {
  open_last_block(kernel.body);
  const auto start = std::find_if(kernel.body.rbegin(), kernel.body.rend(), holds_barrier).base();
  Op block{.code = Opcode::block, .label = kernel.label_count};
  ir::Region& tail = block.regions.emplace_back(start, kernel.body.end());
  std::size_t count = 0;
  ir::for_each_op(tail, [&](Op& op) {
    if (!returns(op)) return;
    op.label = block.label;
    ++count;
  });
  if (count <= (returns(kernel.body.back()) ? 1 : 0)) return;
  ++kernel.label_count;
  kernel.body.erase(start, kernel.body.end());
  kernel.body.push_back(std::move(block));
  kernel.body.push_back({.code = Opcode::exit, .label = ir::function_label});
}

std::optional<Stretches> find_stretches(const ir::Function& kernel) { return StretchFinder(kernel).run(); }

}  // namespace kw::codegen::cpu
