#include "codegen/cpu/storage.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "base/rounding.hpp"
#include "ir/traits.hpp"
#include "ir/walk.hpp"
#include "passes/linear_form.hpp"
#include "passes/loops.hpp"
#include "passes/rewriter.hpp"

namespace kw::codegen::cpu {
namespace {

using ir::AtomicKind;
using ir::Op;
using ir::Opcode;

constexpr std::uint64_t max_stack_bytes = std::uint64_t{32} * 1024;
// Bounds the scratch memory of a kernel with very many buffers.
constexpr unsigned max_private_copies = 8;

std::uint64_t take(std::uint64_t& used, std::uint64_t bytes) {
  return std::exchange(used, used + round_up(bytes, line_bytes));
}

struct Survey {
  struct Uses {
    std::vector<const Op*> ops;
    /// The innermost around each, or null.
    std::vector<const Op*> loops;
    bool is_in_loop = false;
    bool is_conditional = true;
  };

  explicit Survey(const ir::Function& kernel) : objects(kernel.objects.size()) {
    visit(kernel.body, nullptr, false);
  }

  void visit(const ir::Region& region, const Op* loop, bool is_conditional) {
    for (const Op& op : region) {
      used_values.insert(op.operands.begin(), op.operands.end());
      has_barriers |= op.code == Opcode::barrier;
      orders_memory |= op.code == Opcode::fence || op.access.is_volatile ||
                       (op.code == Opcode::atomic && op.access.order != MemoryOrder::relaxed);
      if (ir::has(op.code, ir::accesses) || op.code == Opcode::base) {
        objects[op.object].ops.push_back(&op);
        objects[op.object].loops.push_back(loop);
        objects[op.object].is_in_loop |= loop != nullptr;
        objects[op.object].is_conditional &= is_conditional;
      }
      for (const ir::Region& inner : op.regions)
        visit(inner, op.code == Opcode::loop ? &op : loop, is_conditional || op.code == Opcode::branch);
    }
  }

  std::vector<Uses> objects;
  std::set<ir::Value> used_values;
  bool has_barriers = false;
  bool orders_memory = false;
};

std::optional<PrivateCopy> private_copy_of(const ir::Function& kernel, const Survey& survey,
                                           ir::ObjectId id) {
  const std::vector<const Op*>& ops = survey.objects[id].ops;
  if (ops.empty() || ops[0]->code != Opcode::atomic) return std::nullopt;
  const PrivateCopy copy{
      static_cast<AtomicKind>(ops[0]->immediate), ir::accessed_type(kernel, *ops[0]),
      (survey.objects[id].is_in_loop ? 16U : 1U) * (survey.objects[id].is_conditional ? 1U : 16U)};
  const auto is_alike = [&](const Op* op) {
    return op->code == Opcode::atomic && op->immediate == ops[0]->immediate &&
           ir::accessed_type(kernel, *op) == copy.type && op->access.order == MemoryOrder::relaxed &&
           op->access.scope != MemoryScope::group && !survey.used_values.contains(op->result());
  };
  // Float atomics have no fixed order, but partial sums are an order that no device would take.
  const bool rounds_otherwise = copy.kind == AtomicKind::fadd && kernel.math == MathMode::strict;
  if (copy.kind < AtomicKind::add || rounds_otherwise || !std::ranges::all_of(ops, is_alike) ||
      kernel.objects[id].alignment % ir::byte_size(copy.type) != 0) {
    return std::nullopt;
  }
  return copy;
}

/// Whether one loop does all the stores, and each of its steps moves on by as much as a vector's stores
/// write.
bool is_swept(const ir::Function& kernel, const Survey::Uses& uses, unsigned lanes) {
  const Op* loop = uses.loops.front();
  if (loop == nullptr || std::ranges::count(uses.loops, loop) != std::ssize(uses.loops)) return false;
  const std::vector<const Op*> definitions = ir::definitions(kernel);
  const auto test = passes::loop_test(*loop, passes::first_impure_op(*loop), definitions);
  const auto step = test && test->rises ? passes::constant_of(*definitions[test->step]) : std::nullopt;
  return step && std::ranges::all_of(uses.ops, [&](const Op* op) {
           if (op->code != Opcode::store) return false;
           const std::uint64_t bytes = std::uint64_t{lanes} * ir::byte_size(ir::accessed_type(kernel, *op));
           const passes::LinearForm offset = passes::linear_form(op->operands[0], definitions);
           return offset.factor_of(loop->parameters[test->counter]) * *step == bytes * uses.ops.size();
         });
}

bool has_one_access_size(const ir::Function& kernel, const std::vector<const Op*>& ops) {
  std::set<unsigned> sizes;
  for (const Op* op : ops) {
    if (op->code != Opcode::base)
      sizes.insert(op->access.is_unaligned ? 0 : ir::byte_size(ir::accessed_type(kernel, *op)));
  }
  return sizes.size() == 1 && !sizes.contains(0);
}

}  // namespace

Placement place_objects(const ir::Function& kernel, unsigned lanes) {
  const std::vector<ir::Object>& objects = kernel.objects;
  const Survey survey(kernel);
  Placement result{.storage = std::vector<Storage>(objects.size()),
                   .frame_bytes = survey.has_barriers ? line_bytes : 0};
  for (ir::ObjectId id = 0; id < objects.size(); ++id) {
    if (objects[id].space == ir::Space::shared)
      result.storage[id] = {Storage::Home::scratch, take(result.shared_bytes, objects[id].size)};
  }
  result.fixed_scratch_bytes = result.shared_bytes;
  std::uint64_t stack_bytes = 0;
  unsigned private_copies = 0;
  for (ir::ObjectId id = 0; id < objects.size(); ++id) {
    Storage& storage = result.storage[id];
    if (objects[id].space == ir::Space::buffer) {
      storage.may_stream = !kernel.parameters[objects[id].parameter].reads && !survey.orders_memory &&
                           std::ranges::count(survey.objects[id].ops, Opcode::store, &Op::code) != 0;
      storage.is_swept = storage.may_stream && is_swept(kernel, survey.objects[id], lanes);
      if (private_copies < max_private_copies) storage.private_copy = private_copy_of(kernel, survey, id);
      if (!storage.private_copy) continue;
      storage.offset = take(result.fixed_scratch_bytes, max_private_bytes);
      ++private_copies;
    }
    if (objects[id].space != ir::Space::local) continue;
    const std::uint64_t bytes = objects[id].size * lanes;
    if (survey.has_barriers) {
      storage = {Storage::Home::frame, take(result.frame_bytes, bytes)};
    } else if (stack_bytes + bytes <= max_stack_bytes) {
      storage = {Storage::Home::stack, take(stack_bytes, bytes)};
    } else {
      storage = {Storage::Home::scratch, take(result.fixed_scratch_bytes, bytes)};
    }
    storage.is_interleaved = has_one_access_size(kernel, survey.objects[id].ops);
  }
  return result;
}

}  // namespace kw::codegen::cpu
