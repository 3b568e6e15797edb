// Loads, stores and atomics.
#include <algorithm>

#include <fmt/format.h>

#include "ir/traits.hpp"
#include "ir/walk.hpp"
#include "providers/reference/interpreter.hpp"

namespace kw::providers::reference {

void Interpreter::access(const Instruction& instruction, Lanes lanes) {
  judge_addresses(instruction, lanes);
  if (instruction.op->code == ir::Opcode::load) return load(instruction, lanes);
  instruction.op->code == ir::Opcode::store ? store(instruction, lanes) : update(instruction, lanes);
}

void Interpreter::judge_addresses(const Instruction& instruction, Lanes lanes) {
  const ir::Op& op = *instruction.op;
  const Area& area = storage_[op.object];
  const std::uint64_t* offsets = row(instruction.in[0]);
  require_value(instruction.in[0], instruction, lanes, "in an address");
  std::uint64_t highest = 0;
  std::uint64_t address_bits = 0;
  for (const Lane lane : lanes) {
    highest = std::max(highest, offsets[lane]);
    address_bits |= area.address + offsets[lane];
  }
  const unsigned size = ir::byte_size(instruction.type);
  if (area.size < size || highest > area.size - size || (ir::writes_memory(op) && !area.is_writable))
    throw Error("the compiled kernel image is damaged: one of its accesses lacks a check");

  const unsigned alignment = ir::claimed_alignment(kernel_.program.kernel, op);
  if (address_bits % alignment == 0 || is_reported_[pc_of(instruction)]) return;
  is_reported_[pc_of(instruction)] = true;
  const Lane lane = *std::ranges::find_if(
      lanes, [&](Lane each) { return (area.address + offsets[each]) % alignment != 0; });
  log_.add(FindingKind::misaligned_access,
           {op.location, item(lane),
            fmt::format("{} at byte {} of {} through a misaligned pointer, whose type needs a multiple of {}",
                        ir::writes_memory(op) ? "wrote" : "read", offsets[lane],
                        kernel_.program.kernel.objects[op.object].name, alignment)});
}

Doubt Interpreter::read_doubt(const Instruction& instruction, Lane lane, std::uint64_t offset) const {
  const Area& area = storage_[instruction.op->object];
  if (area.scratch == nullptr) return {};
  Doubt doubt = area.scratch->doubt_at(lane * area.stride + offset, ir::byte_size(instruction.type));
  if (doubt && doubt.source.pc == ir::none)
    doubt.source = {pc_of(instruction), static_cast<std::uint32_t>(offset), lane};
  return doubt;
}

void Interpreter::load(const Instruction& instruction, Lanes lanes) {
  const ir::Op& op = *instruction.op;
  const Area& area = storage_[op.object];
  const unsigned size = ir::byte_size(instruction.type);
  const std::uint64_t* offsets = row(instruction.in[0]);
  std::uint64_t* result = row(instruction.out[0]);
  for (const Lane lane : lanes)
    result[lane] = load_word(area.data + lane * area.stride + offsets[lane], size);
  if (area.scratch != nullptr || doubts_.any_in(instruction.out[0])) {
    for (const Lane lane : lanes)
      doubts_.set(instruction.out[0], lane, read_doubt(instruction, lane, offsets[lane]));
  }
  if (area.shadow == nullptr) return;
  for (const Lane lane : lanes) {
    if (op.access.is_volatile)
      ordering_.observe(lane, {area.data + offsets[lane], area.shadow->is_shared}, op.access);
    races_.note(*area.shadow, area.shadow_start, {instruction.site, lane, offsets[lane], size});
  }
}

void Interpreter::store(const Instruction& instruction, Lanes lanes) {
  const ir::Op& op = *instruction.op;
  const Area& area = storage_[op.object];
  const unsigned size = ir::byte_size(instruction.type);
  const std::uint64_t* offsets = row(instruction.in[0]);
  const std::uint64_t* values = row(instruction.in[1]);
  if (area.scratch == nullptr)
    op.access.is_copy ? note_copies(instruction, lanes)
                      : require_value(instruction.in[1], instruction, lanes, "in a result");
  for (const Lane lane : lanes) {
    const std::uint64_t at = lane * area.stride + offsets[lane];
    const bool is_silent = load_word(area.data + at, size) == values[lane];
    store_word(area.data + at, size, values[lane]);
    if (area.scratch != nullptr) area.scratch->set_doubt(at, size, doubts_.of(instruction.in[1], lane));
    if (area.shadow == nullptr) continue;
    changes_ += is_silent ? 0 : 1;
    last_writes_[lane] = pc_of(instruction);
    // That is how CUDA code raises a flag.
    const bool is_signal = op.access.is_volatile && area.shadow->is_polled && ordering_.has_fenced(lane);
    races_.note(*area.shadow, area.shadow_start,
                {instruction.site + (is_signal ? 1 : 0), lane, offsets[lane], size, is_silent});
    if (is_signal) ordering_.publish(lane, {area.data + at, area.shadow->is_shared}, op.access, true);
  }
}

void Interpreter::update(const Instruction& instruction, Lanes lanes) {
  const ir::Op& op = *instruction.op;
  const auto kind = static_cast<ir::AtomicKind>(op.immediate);
  const Area& area = storage_[op.object];
  const unsigned size = ir::byte_size(instruction.type);
  const std::uint64_t* offsets = row(instruction.in[0]);
  const std::uint64_t* operands = row(instruction.in[kind == ir::AtomicKind::load ? 0 : 1]);
  const std::uint64_t* seconds = row(instruction.in.back());
  for (const Lane lane : lanes) {
    std::byte* target = area.data + lane * area.stride + offsets[lane];
    const std::uint64_t old = load_word(target, size);
    const bool fails = kind == ir::AtomicKind::compare_exchange && old != operands[lane];
    const bool writes = kind != ir::AtomicKind::load && !fails;
    const bool initialises = kind == ir::AtomicKind::store && read_doubt(instruction, lane, offsets[lane]);
    if (writes)
      store_word(target, size, atomic_update(kind, instruction.type, old, operands[lane], seconds[lane]));
    if (!instruction.out.empty()) row(instruction.out[0])[lane] = old;
    if (area.scratch != nullptr || doubts_.any()) update_doubts(instruction, lane, writes);
    if (area.shadow == nullptr) continue;

    const bool is_silent = load_word(target, size) == old;
    changes_ += is_silent ? 0 : 1;
    if (writes) last_writes_[lane] = pc_of(instruction);
    const Flag flag{target, area.shadow->is_shared};
    if (instruction.is_result_used) ordering_.observe(lane, flag, op.access);
    races_.note(*area.shadow, area.shadow_start,
                {instruction.site + (fails || initialises ? 1 : 0), lane, offsets[lane], size, is_silent});
    if (writes && area.shadow->is_polled)
      ordering_.publish(lane, flag, op.access, kind == ir::AtomicKind::store);
  }
}

void Interpreter::update_doubts(const Instruction& instruction, Lane lane, bool writes) {
  const Area& area = storage_[instruction.op->object];
  const std::uint64_t offset = row(instruction.in[0])[lane];
  const Doubt old = read_doubt(instruction, lane, offset);
  if (!instruction.out.empty()) doubts_.set(instruction.out[0], lane, old);
  if (!writes) return;
  const Doubt operand = doubts_.of(instruction.in.back(), lane);
  if (area.scratch == nullptr) {
    if (operand) report_doubt(operand, instruction.op->location, lane, "in a result");
    return;
  }
  const bool replaces = static_cast<ir::AtomicKind>(instruction.op->immediate) <= ir::AtomicKind::exchange;
  area.scratch->set_doubt(lane * area.stride + offset, ir::byte_size(instruction.type),
                          old && !replaces ? old : operand);
}

// A struct may go to a buffer with some of its members unset, but not with all.
void Interpreter::note_copies(const Instruction& instruction, Lanes lanes) {
  const ir::Location at = instruction.op->location;
  std::vector<Copied>& copied = copies_[{at.file, at.line, at.column}];
  copied.resize(lanes_);
  const std::uint64_t all_bits = ir::truncate(~std::uint64_t{0}, instruction.type);
  const unsigned size = ir::byte_size(instruction.type);
  for (const Lane lane : lanes) {
    Copied& copy = copied[lane];
    if (copy.first == pc_of(instruction) && !instruction.is_in_copy_loop) judge_copy(copy, lane);
    if (copy.first == ir::none) copy.first = pc_of(instruction);
    const Doubt doubt = doubts_.of(instruction.in[1], lane);
    if (!copy.doubt) copy.doubt = doubt;
    if (doubt.bits != all_bits) {
      copy.has_value = true;
    } else if (const ir::Op& origin = *code_[doubt.source.pc].op;
               origin.code == ir::Opcode::load && size > 1 &&
               kernel_.program.kernel.objects[origin.object].element_size == size) {
      // A whole element of an array is neither padding nor a member.
      report_doubt(doubt, at, lane, "in a result");
    }
  }
}

void Interpreter::judge_copy(Copied& copied, Lane lane) {
  if (copied.doubt && !copied.has_value)
    report_doubt(copied.doubt, code_[copied.first].op->location, lane, "in a result");
  copied = {};
}

void Interpreter::judge_copies() {
  for (auto& [place, copied] : copies_) {
    for (Lane lane = 0; lane < static_cast<Lane>(copied.size()); ++lane) judge_copy(copied[lane], lane);
    copied.clear();
  }
}

}  // namespace kw::providers::reference
