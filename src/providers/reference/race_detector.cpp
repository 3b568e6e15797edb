#include "providers/reference/race_detector.hpp"

#include <algorithm>
#include <bit>

#include <fmt/format.h>

#include "ir/traits.hpp"
#include "providers/reference/lane_masks.hpp"

namespace kw::providers::reference {
namespace {

constexpr unsigned min_time_bits = 8;

constexpr std::size_t first_slot(AccessKind kind) { return static_cast<std::size_t>(kind); }
constexpr std::size_t second_slot(AccessKind kind) {
  return first_slot(kind) + Shadow::first_passing_slot - 1;
}
/// An atomic update that an informed one has taken the first slot from.
constexpr std::size_t overtaken_slot = Shadow::first_passing_slot - 1;

/// The logarithm of the smallest aligned range of lanes that holds both.
unsigned span_of(Lane one, Lane other) {
  return static_cast<unsigned>(std::bit_width(unsigned{one} ^ other));
}
constexpr bool is_atomic(AccessKind kind) { return kind >= AccessKind::atomic_write; }
constexpr bool is_write(AccessKind kind) {
  return kind == AccessKind::write || kind == AccessKind::atomic_write;
}

bool is_atomic_store(const ir::Op& op) { return op.code == ir::Opcode::atomic && !ir::reads_memory(op); }

[[noreturn]] void refuse_length(const Program& program) {
  throw Error(fmt::format("kernel '{}' has too many items and barriers to check; give it a smaller launch",
                          program.kernel.name));
}

const char* verb_of(const AccessSite& site) {
  if (site.op->code != ir::Opcode::atomic) return is_write(site.kind) ? "wrote" : "read";
  return is_write(site.kind) ? "atomically updated" : "atomically read";
}

const char* cause_of_race(Item one, Item other, bool are_atomic) {
  if (are_atomic) return "it is in another group, which the scope of a group does not reach";
  if (one.group != other.group) return "it is in another group, and no fence or atomic orders the two";
  if (subgroup_of(one.lane) == subgroup_of(other.lane))
    return "it is in the same subgroup, and no barrier lies between the two";
  return "it is in the same group, and no barrier lies between the two";
}

}  // namespace

RaceDetector::RaceDetector(const Program& program, const Grid& grid, const Ordering& ordering,
                           FindingLog& log)
    : program_(program),
      ordering_(ordering),
      log_(log),
      lane_shift_(std::bit_width(program.accesses.size())),
      group_shift_(lane_shift_ + std::bit_width(grid.lanes() - 1)),
      time_shift_(group_shift_ + std::bit_width(grid.groups() - 1)),
      lane_mask_((std::uint64_t{1} << (group_shift_ - lane_shift_)) - 1) {
  if (time_shift_ > 64 - min_time_bits) refuse_length(program);
}

RaceDetector::Record RaceDetector::record_of(const Touch& touch) const {
  return ordering_.now() << time_shift_ | ordering_.group() << group_shift_ |
         std::uint64_t{touch.lane} << lane_shift_ | (touch.site + 1);
}

bool RaceDetector::is_past(const Shadow& shadow, Record record, Lane lane) const {
  if (record == 0) return true;
  const Item item = item_of(record);
  return (shadow.is_shared && item.group != ordering_.group()) ||
         ordering_.is_ordered(item, record >> time_shift_,
                              is_atomic(program_.accesses[site_number(record)].kind), lane);
}

void RaceDetector::note(Shadow& shadow, std::uint64_t start, const Touch& touch) {
  if (ordering_.now() >> (64 - time_shift_) != 0) refuse_length(program_);
  std::uint64_t at = start + touch.offset;
  // A misaligned access goes in aligned pieces, none of which leaves its page.
  const auto shift = static_cast<unsigned>(std::countr_zero(at | touch.size));
  for (const std::uint64_t end = at + touch.size; at != end; at += std::uint64_t{1} << shift) {
    Shadow::Page& page = shadow.page_at(at, shift);
    const std::size_t first = at % Shadow::page_bytes >> page.shift();
    for (std::size_t i = 0; i < std::size_t{1} << (shift - page.shift()); ++i)
      note_cell(shadow, page, first + i, touch);
  }
}

void RaceDetector::note_cell(Shadow& shadow, Shadow::Page& page, std::size_t cell, const Touch& touch) {
  const AccessSite& site = program_.accesses[touch.site];
  const AccessKind kind = site.kind;
  const auto compare = [&](std::size_t plane) {
    const Record earlier = page.get(plane, cell);
    return earlier != 0 && !is_past(shadow, earlier, touch.lane) && judge(earlier, touch);
  };
  const bool repeats_write = compare(first_slot(AccessKind::write));
  // Whoever drew the last ticket, and looked at it, knows that the other atomics are over.
  const Record last_update = site.needs_ticket ? page.get(first_slot(AccessKind::atomic_write), cell) : 0;
  const bool is_last = last_update != 0 && !is_atomic(kind) && !program_.has_group_atomics &&
                       program_.accesses[site_number(last_update)].is_informed &&
                       is_past(shadow, last_update, touch.lane);
  for (const AccessKind other : {AccessKind::read, AccessKind::atomic_write, AccessKind::atomic_read}) {
    if (!is_write(kind) && !is_write(other)) continue;
    if (is_atomic(other) && (is_last || (is_atomic(kind) && !program_.has_group_atomics))) continue;
    compare(first_slot(other));
    compare(second_slot(other));
    if (other == AccessKind::atomic_write) compare(overtaken_slot);
  }
  if (kind == AccessKind::write && !repeats_write) {
    shadow.set(page, first_slot(kind), cell, record_of(touch));
  } else {
    // A repeated write changes nothing, but a different one would race with it, as with a read.
    remember(shadow, page, cell, repeats_write ? AccessKind::read : kind, touch);
  }
}

unsigned RaceDetector::distance(const Shadow& shadow, Record record, Lane lane) const {
  if (is_past(shadow, record, lane)) return 0;
  const Item item = item_of(record);
  return item.group != ordering_.group() ? max_lanes : span_of(item.lane, lane);
}

void RaceDetector::remember(Shadow& shadow, Shadow::Page& page, std::size_t cell, AccessKind kind,
                            const Touch& touch) {
  const Record first = page.get(first_slot(kind), cell);
  if (program_.accesses[touch.site].is_informed && !program_.has_group_atomics) {
    const Record overtaken = page.get(overtaken_slot, cell);
    // Items that spin on a lock would do little else but measure these.
    const bool spins = touch.is_silent && overtaken != 0 && site_number(first) == touch.site &&
                       item_of(first).group == ordering_.group();
    if (!spins && distance(shadow, first, touch.lane) > distance(shadow, overtaken, touch.lane))
      shadow.set(page, overtaken_slot, cell, first);
    return shadow.set(page, first_slot(kind), cell, record_of(touch));
  }
  if (is_past(shadow, first, touch.lane)) return shadow.set(page, first_slot(kind), cell, record_of(touch));
  const Item held = item_of(first);
  const bool is_foreign = held.group != ordering_.group();
  // Nothing can then come after the first, so whatever races with this one races with that too.
  if (is_foreign && !program_.publishes) return;
  const Record second = page.get(second_slot(kind), cell);
  if (is_past(shadow, second, touch.lane) ||
      (!is_foreign && span_of(touch.lane, held.lane) > span_of(item_of(second).lane, held.lane))) {
    shadow.set(page, second_slot(kind), cell, record_of(touch));
  }
}

bool RaceDetector::judge(Record earlier, const Touch& touch) {
  const AccessSite& old_site = program_.accesses[site_number(earlier)];
  const AccessSite& site = program_.accesses[touch.site];
  const Item old_item = item_of(earlier);
  const Item item{ordering_.group(), touch.lane};
  const bool is_foreign = old_item.group != item.group;
  if (is_atomic_store(*old_site.op) && is_atomic_store(*site.op) && !is_foreign) return false;
  const bool are_atomic = is_atomic(old_site.kind) && is_atomic(site.kind);
  if (are_atomic &&
      (!is_foreign || std::min(old_site.op->access.scope, site.op->access.scope) != MemoryScope::group))
    return false;
  // Values that differ by item are equal only by the luck of the data.
  if (touch.is_silent &&
      std::max(old_site.stored, site.stored) < (is_foreign ? Variation::by_group : Variation::by_item))
    return true;
  if (!reported_pairs_.insert(std::uint64_t{site_number(earlier)} << 32U | touch.site).second) return false;

  const std::string element = log_.element(site.op->object, touch.offset, touch.size);
  const std::string& old_name = program_.kernel.objects[old_site.op->object].name;
  const bool is_alias = old_name != program_.kernel.objects[site.op->object].name;
  log_.add(FindingKind::race,
           {site.op->location, item, fmt::format("has a data race: it {} {}", verb_of(site), element)},
           Remark{old_site.op->location, old_item,
                  fmt::format("{} it here{}; {}", verb_of(old_site), is_alias ? ", as " + old_name : "",
                              cause_of_race(old_item, item, are_atomic))});
  return false;
}

}  // namespace kw::providers::reference
