#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <list>
#include <map>
#include <set>
#include <vector>

#include "grains/population.hpp"
#include "grains/resident/resident_turn.hpp"
#include "grains/workers.hpp"

namespace kw::detail {

/// A grain type whose handlers are host code. Rounds only fill its grains' mailboxes. Workers take the turns,
/// and move the buffers from and to the store. A turn counts from when the silo's thread takes in its
/// outcome; until then its letter waits, and a checkpoint sees the buffers as they were before it.
class ResidentPopulation final : public Population {
 public:
  ResidentPopulation(Engine& engine, ResidentType type, const ResidentOptions& options);

  void complete_capture(TypeChanges& changes) override;
  [[nodiscard]] bool has_work() const override { return false; }
  void resume(Allowance& /*allowance*/) override {}
  void take(Letter letter) override;
  void start_round() override;
  void finish_round() override {}
  void poll() override { workers_.poll(); }
  bool prepare_capture() override;
  [[nodiscard]] std::exception_ptr obstacle() const override;
  void tend() override;
  [[nodiscard]] Stamp::Time next_due() const override { return idle_due_; }
  void release() override;

 private:
  using Grain = ResidentGrain;

  /// Grains, and their bytes. Those that have had no turn yet count with a guess.
  struct Load {
    std::uint64_t grains = 0;
    std::uint64_t bytes = 0;
  };

  [[nodiscard]] bool is_active(const Word* key) const override;
  void append_active_keys(std::vector<Word>& keys) const override;
  void capture_grains(TypeChanges& changes) override;
  void note_grains_durable() override;
  void measure(Occupancy& occupancy) const override;

  /// Gives an active grain to a worker, if it has anything to do, or else evicts it if it is leaving.
  void advance(Grain& grain);
  /// The grain is busy until `sequel`, which gets what `work` threw.
  void occupy(Grain& grain, std::function<void()> work, Workers::Sequel sequel);
  void load(Grain& grain);
  void begin_turn(Grain& grain);
  void end_turn(Grain& grain, TurnAttempt& turn);
  void bring_home(Grain& grain);
  void note_change(Grain& grain);
  void note_use(Grain& grain);
  /// After it has changed, so that measure(), which each round calls, visits no grain.
  void count_tenancy(Grain& grain);
  /// Without a store, writes a leaving grain to the temporary one.
  void spill(Grain& grain);

  void activate_waiting();
  void activate(Grain& grain);
  void make_room();
  void dismiss_idle();
  void dismiss(Grain& grain, Grain::Leaving how);
  void evict(Grain& grain);
  void resize(Grain& grain, std::uint64_t bytes);
  [[nodiscard]] bool fits(const Load& load) const;

  const ResidentType type_;
  std::map<std::vector<Word>, Grain> grains_;
  /// Of this round, before they are looked up in the store.
  std::vector<Grain*> strangers_;
  /// Not active for want of room, in order of arrival.
  std::deque<Grain*> waiting_;
  /// The one that was used longest ago first.
  std::list<Grain*> active_;
  /// Active ones that advance() should see.
  std::set<Grain*> restless_;
  std::set<Grain*> changed_;
  std::vector<Grain*> captured_;
  std::map<const Grain*, std::exception_ptr> obstacles_;

  std::uint64_t active_bytes_ = 0;
  /// Active ones that have had no turn, and so may still grow by much.
  std::uint64_t newcomers_ = 0;
  std::uint64_t usual_bytes_ = 0;
  /// For room.
  Load leaving_;
  bool may_be_short_ = false;
  Stamp::Time idle_due_ = Stamp::Time::max();
  std::uint64_t retries_ = 0;
  std::uint64_t moves_ = 0;
  /// How many grains each has.
  std::map<const Seat*, std::uint64_t> seated_;

  /// A checkpoint is near, so each turn ends with its changes on the host.
  std::atomic<bool> is_preparing_ = false;
  /// From capture_grains() to complete_capture().
  std::vector<ResidentImage> images_;
  Workers workers_;
};

}  // namespace kw::detail
