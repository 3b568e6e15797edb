// Which items run next: those at the lowest place, unless they wait at a barrier or spin.
#include <algorithm>
#include <functional>
#include <iterator>
#include <utility>

#include "providers/reference/interpreter.hpp"
#include "providers/reference/lane_masks.hpp"

namespace kw::providers::reference {
namespace {

/// Any loop lets the other items run after so many turns, in case it waits for them.
constexpr std::uint64_t turns_per_slice = 4096;
/// After so many turns that change no memory, a loop that carries no values is taken to wait for its own
/// subgroup.
constexpr std::uint64_t turns_of_patience = 8;

}  // namespace

void Interpreter::run_group(std::uint64_t group) {
  ordering_.begin_group(group);
  storage_.begin_group();
  doubts_.clear();
  std::ranges::fill(last_writes_, 0);
  departures_.clear();
  const Size3 first = grid_.global_id(item(0));
  Strand all;
  all.lanes.reserve(lanes_);
  for (Lane lane = 0; lane < static_cast<Lane>(lanes_); ++lane) {
    const auto is_inside = [&](std::size_t d) { return first[d] + local_ids_[lane][d] < grid_.items[d]; };
    if (is_inside(0) && is_inside(1) && is_inside(2)) all.lanes.push_back(lane);
  }
  alive_ = set_of({&all, 1});
  make_ready(std::move(all));

  while (!must_stop()) {
    if (!ready_.empty()) {
      Strand next = std::move(ready_.back());
      ready_.pop_back();
      run_strand(std::move(next));
    } else if (!yielded_.empty()) {
      for (Strand& strand : std::exchange(yielded_, {})) make_ready(std::move(strand));
    } else if (!at_barriers_.empty() && !log_.has_fault()) {
      release_barrier();
    } else {
      return judge_copies();
    }
  }
}

void Interpreter::run_strand(Strand strand) {
  while (!strand.lanes.empty()) {
    if (!ready_.empty() && ready_.back().pc <= strand.pc) return make_ready(std::move(strand));
    const Instruction& instruction = code_[strand.pc++];
    switch (instruction.step) {
      case Step::compute:
        evaluate(instruction, strand.lanes);
        break;
      case Step::access:
        access(instruction, strand.lanes);
        break;
      case Step::check:
        check(instruction, strand);
        break;
      case Step::effect:
        perform(instruction, strand);
        break;
      case Step::branch:
        branch(instruction, strand);
        break;
      case Step::jump:
        move_values(instruction, strand.lanes);
        count_departures(instruction, strand.lanes);
        strand.pc = instruction.target;
        break;
      case Step::latch:
        if (must_stop()) return;
        turn_loop(instruction, strand);
        break;
      case Step::barrier:
        return at_barriers_.push_back(std::move(strand));
      case Step::retire:
        return retire(strand.lanes);
    }
  }
}

void Interpreter::make_ready(Strand strand) {
  if (strand.lanes.empty()) return;
  const auto place = std::ranges::lower_bound(ready_, strand.pc, std::greater(), &Strand::pc);
  if (place == ready_.end() || place->pc != strand.pc) {
    ready_.insert(place, std::move(strand));
    return;
  }
  std::vector<Lane> merged(place->lanes.size() + strand.lanes.size());
  std::ranges::merge(place->lanes, strand.lanes, merged.begin());
  place->lanes = std::move(merged);
}

void Interpreter::branch(const Instruction& instruction, Strand& strand) {
  require_value(instruction.in[0], instruction, strand.lanes, "in a condition");
  const std::uint64_t* condition = row(instruction.in[0]);
  const auto skips = [=](Lane lane) { return condition[lane] == 0; };
  const auto skipping = static_cast<std::size_t>(std::ranges::count_if(strand.lanes, skips));
  if (skipping == 0) return;
  if (skipping == strand.lanes.size()) {
    strand.pc = instruction.target;
    return;
  }
  Strand others{instruction.target, std::vector<Lane>(skipping)};
  std::ranges::copy_if(strand.lanes, others.lanes.begin(), skips);
  std::erase_if(strand.lanes, skips);
  make_ready(std::move(others));
}

void Interpreter::retire(Lanes lanes) {
  for (const Lane lane : lanes) alive_[subgroup_of(lane)] &= ~bit_of(lane);
}

Interpreter::LaneSet Interpreter::set_of(std::span<const Strand> strands) {
  LaneSet set{};
  for (const Strand& strand : strands) {
    for (const Lane lane : strand.lanes) set[subgroup_of(lane)] |= bit_of(lane);
  }
  return set;
}

void Interpreter::yield(Strand& strand, const LaneSet& which) {
  const auto yields = [&](Lane lane) { return (which[subgroup_of(lane)] & bit_of(lane)) != 0; };
  Strand part{strand.pc};
  std::ranges::copy_if(strand.lanes, std::back_inserter(part.lanes), yields);
  std::erase_if(strand.lanes, yields);
  if (!part.lanes.empty()) yielded_.push_back(std::move(part));
}

void Interpreter::turn_loop(const Instruction& latch, Strand& strand) {
  strand.pc = latch.target;
  bool is_idle = false;
  if (latch.may_wait) {
    // What it waits for may have been the failed item's to do.
    if (log_.has_fault()) return strand.lanes.clear();
    is_idle = std::exchange(changes_at_latch_, changes_) == changes_;
    idle_turns_ = is_idle ? idle_turns_ + 1 : 0;
  }
  if ((++turns_ % turns_per_slice != 0 && !is_idle) || (ready_.empty() && yielded_.empty())) return;

  // The rest of a subgroup waits too, or it would come to its next subgroup operation without these lanes.
  const bool is_stuck = is_idle && idle_turns_ > (latch.in.empty() ? turns_of_patience : turns_per_slice);
  if (kernel_.program.observes_subgroups && !is_stuck) {
    LaneSet subgroups = set_of({&strand, 1});
    for (std::uint32_t& mask : subgroups) mask = mask != 0 ? ~0U : 0;
    for (Strand& other : ready_) yield(other, subgroups);
    std::erase_if(ready_, [](const Strand& other) { return other.lanes.empty(); });
  }
  yielded_.push_back(std::exchange(strand, {}));
}

void Interpreter::release_barrier() {
  judge_barrier();
  ordering_.barrier();
  if (!kernel_.program.publishes) storage_.drop_passing_slots();
  std::ranges::fill(last_writes_, 0);
  departures_.clear();
  for (Strand& strand : at_barriers_) make_ready(std::move(strand));
  at_barriers_.clear();
}

void Interpreter::count_departures(const Instruction& jump, Lanes lanes) {
  for (const std::uint32_t scope : jump.left_scopes) {
    std::vector<std::uint64_t>& counts = departures_[scope];
    counts.resize(lanes_);
    for (const Lane lane : lanes) ++counts[lane];
  }
}

void Interpreter::judge_barrier() {
  const Strand& first = at_barriers_.front();
  const Pc barrier = first.pc - 1;
  const auto report = [&](ir::Location other, Lane lane, const char* text) {
    log_.add(FindingKind::divergent_barrier,
             {code_[barrier].op->location, item(first.lanes[0]),
              "has a divergent barrier: only a part of the group waited here"},
             Remark{other, item(lane), text});
  };
  for (const Strand& other : at_barriers_) {
    if (other.pc != first.pc)
      report(code_[other.pc - 1].op->location, other.lanes[0], "waited at this barrier instead");
  }
  // An item that has ended passed the barrier by if it left a construct around it more often than those that
  // wait.
  for (const auto& [number, counts] : departures_) {
    const BarrierScope& scope = kernel_.program.barrier_scopes[number];
    if (barrier < scope.start || barrier >= scope.end) continue;
    const std::uint64_t usual = counts[first.lanes[0]];
    for (Lane lane = 0; lane < static_cast<Lane>(lanes_); ++lane) {
      if (counts[lane] <= usual || (alive_[subgroup_of(lane)] & bit_of(lane)) != 0) continue;
      const Pc work = last_writes_[lane];
      if (work >= scope.end)
        return report(code_[work].op->location, lane, "passed it by, and went on working here");
      return report(scope.op->location, lane, "passed it by here, and went on");
    }
  }
}

}  // namespace kw::providers::reference
