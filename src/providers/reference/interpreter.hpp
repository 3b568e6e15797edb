// Runs a launch one group at a time, and each instruction for all the items of the group that have come to
// it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <exception>
#include <map>
#include <span>
#include <string_view>
#include <tuple>
#include <vector>

#include <kernway/providers/provider.hpp>

#include "providers/reference/doubts.hpp"
#include "providers/reference/finding_log.hpp"
#include "providers/reference/ordering.hpp"
#include "providers/reference/program.hpp"
#include "providers/reference/race_detector.hpp"
#include "providers/reference/storage.hpp"

namespace kw::providers::reference {

struct LoadedKernel {
  const ir::Module& module;
  Program program;
  /// For each of its report sites that prints, the site by which the runtime knows that format.
  std::vector<std::uint32_t> print_sites;
};

class Interpreter {
 public:
  Interpreter(const LoadedKernel& kernel, const Dispatch& dispatch, Observer& observer,
              const std::atomic<bool>& is_cancelled);

  /// Returns a kw::CheckError, or null.
  std::exception_ptr run();

 private:
  /// Items that are at the same place.
  struct Strand {
    Pc pc = 0;
    std::vector<Lane> lanes;
  };

  /// A word for each subgroup.
  using LaneSet = std::array<std::uint32_t, max_lanes / ir::subgroup_lanes>;

  /// What a lane has copied into buffers at one place in the source.
  struct Copied {
    Pc first = ir::none;
    bool has_value = false;
    Doubt doubt;
  };

  [[nodiscard]] std::uint64_t* row(Register held) { return &registers_[held * lanes_]; }
  [[nodiscard]] Item item(Lane lane) const { return {ordering_.group(), lane}; }
  [[nodiscard]] Pc pc_of(const Instruction& instruction) const {
    return static_cast<Pc>(&instruction - code_.data());
  }
  [[nodiscard]] bool must_stop() const { return is_cancelled_.load(std::memory_order_relaxed); }

  // scheduling.cpp
  void run_group(std::uint64_t group);
  void run_strand(Strand strand);
  void make_ready(Strand strand);
  void branch(const Instruction& instruction, Strand& strand);
  void retire(Lanes lanes);
  void turn_loop(const Instruction& latch, Strand& strand);
  /// Moves the lanes that are in `which` to the strands that have yielded.
  void yield(Strand& strand, const LaneSet& which);
  void release_barrier();
  void judge_barrier();
  void count_departures(const Instruction& jump, Lanes lanes);
  static LaneSet set_of(std::span<const Strand> strands);

  // interpreter.cpp
  void evaluate(const Instruction& instruction, Lanes lanes);
  void fetch(const Instruction& instruction, Lanes lanes);
  void move_values(const Instruction& jump, Lanes lanes);
  void check(const Instruction& instruction, Strand& strand);
  void perform(const Instruction& instruction, Strand& strand);
  void print(const Instruction& instruction, Lanes lanes);
  /// Reports the doubts in a register. `use` says what depends on them.
  void require_value(Register held, const Instruction& user, Lanes lanes, std::string_view use);
  void report_doubt(Doubt doubt, ir::Location used_at, Lane lane, std::string_view use);

  // accesses.cpp
  void access(const Instruction& instruction, Lanes lanes);
  void judge_addresses(const Instruction& instruction, Lanes lanes);
  void load(const Instruction& instruction, Lanes lanes);
  void store(const Instruction& instruction, Lanes lanes);
  void update(const Instruction& instruction, Lanes lanes);
  void update_doubts(const Instruction& instruction, Lane lane, bool writes);
  [[nodiscard]] Doubt read_doubt(const Instruction& instruction, Lane lane, std::uint64_t offset) const;
  void note_copies(const Instruction& instruction, Lanes lanes);
  void judge_copy(Copied& copied, Lane lane);
  void judge_copies();

  // subgroups.cpp
  void state_masks(const Instruction& instruction, Strand& strand);
  void judge_masks(const Instruction& instruction, Lanes members, std::uint32_t present);
  void synchronise(const Instruction& instruction, Lanes members, std::uint32_t present);
  void vote(const Instruction& instruction, Lanes members);
  void shuffle(const Instruction& instruction, Lanes members, std::uint32_t present);
  void reduce(const Instruction& instruction, Lanes members);

  const LoadedKernel& kernel_;
  const std::vector<Instruction>& code_;
  const Dispatch& dispatch_;
  Observer& observer_;
  const std::atomic<bool>& is_cancelled_;
  const Grid grid_;
  const std::size_t lanes_;
  std::vector<Size3> local_ids_;

  FindingLog log_;
  Ordering ordering_;
  RaceDetector races_;
  Storage storage_;
  std::vector<std::uint64_t> registers_;
  Doubts doubts_;
  /// For a jump whose operands are also its receivers.
  std::vector<std::uint64_t> moved_words_;
  std::vector<Doubt> moved_doubts_;
  /// By instruction, to spare making a message again: whether it has a finding of its own, and as a Source.
  std::vector<bool> is_reported_;
  std::vector<bool> is_blamed_;
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>, std::vector<Copied>> copies_;

  /// The lowest place is last.
  std::vector<Strand> ready_;
  std::vector<Strand> yielded_;
  std::vector<Strand> at_barriers_;
  LaneSet alive_{};
  /// By lane: its stated mask, and its last write to memory that others see since the last barrier.
  std::vector<std::uint32_t> masks_;
  std::vector<Pc> last_writes_;
  /// By barrier scope, how often each lane has left it since the last barrier.
  std::map<std::uint32_t, std::vector<std::uint64_t>> departures_;

  /// How often such memory has changed, which tells a loop that works from one that waits.
  std::uint64_t changes_ = 0;
  std::uint64_t changes_at_latch_ = 0;
  std::uint64_t idle_turns_ = 0;
  std::uint64_t turns_ = 0;
};

}  // namespace kw::providers::reference
