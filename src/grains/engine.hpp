#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "grains/checkpoints.hpp"
#include "grains/courier.hpp"
#include "grains/effects.hpp"
#include "grains/hybrid_clock.hpp"
#include "grains/membership.hpp"
#include "grains/population.hpp"
#include "grains/shards/placement.hpp"
#include "platform/thread.hpp"

namespace kw::detail {

/// A silo's state and its thread. That thread works in rounds: it takes the first letters that wait, runs
/// them as one batch for each shard, and carries out their effects. Between rounds no turn is under way, so
/// that is where checkpoints, snapshots and evictions happen.
class Engine : public std::enable_shared_from_this<Engine> {
 public:
  /// The options are valid. A store that is given takes the place of their file.
  Engine(const Bridge& bridge, SiloOptions options, std::unique_ptr<Store> store = nullptr,
         std::optional<Membership> membership = {});
  void start_thread();

  // Any thread may use these.

  const Bridge bridge;
  const SiloOptions options;
  const std::optional<Membership> membership;
  const std::shared_ptr<Trouble> trouble;
  HybridClock clock;
  Inbox inbox;
  Courier courier;

  /// Has the silo's thread look at everything again.
  void wake() { inbox.wake(); }
  /// Waits until the request's promise is released. It may throw before `act` has run, so that must own what
  /// it uses.
  void await(Request::After after, std::function<void(const std::shared_ptr<Promise>&)> act);
  /// The same, for work that is over when it returns.
  void between_rounds(std::function<void()> work, Request::After after = Request::After::nothing);
  /// The handle keeps the engine.
  std::shared_ptr<Population> add(std::unique_ptr<Population> population);
  [[nodiscard]] std::vector<Population*> all_populations() const;
  /// The first call throws what went wrong.
  void close();
  void abandon();

  // The rest is for the silo's thread.

  Backlog backlog;
  Effects effects{*this};
  Checkpoints checkpoints{*this};
  Placement placement;
  std::map<std::string, ProducerState, std::less<>> producers;

  [[nodiscard]] Store& store() const { return *store_; }
  [[nodiscard]] Backlog::Populations populations() const { return populations_; }
  /// Null if there is none.
  [[nodiscard]] Population* population_with_id(std::uint64_t id) const;
  /// The wall clock when this round began.
  [[nodiscard]] Stamp::Time round_time() const { return round_time_; }
  /// Whether a turn that sends or emits must fail.
  [[nodiscard]] bool is_crowded() const { return in_flight_ >= options.max_in_flight; }

  /// Calls Population::gather_states, and passes on the outputs.
  void gather_states();
  /// Calls `use_store` until it throws no kw::StoreError. The silo is stalled meanwhile.
  void insist(const std::function<void()>& use_store) const;

 private:
  struct Waiter {
    Request request;
    /// The timers that were due then are still to fire.
    std::optional<Stamp::Time> timers_until;
    std::uint64_t wave = 0;
  };

  void run();
  void step();
  void take_in();
  void fire_timers();
  void run_round();
  void hand_over();
  void serve_waiters();
  void tend_journals();
  void push_back_on_callers();

  [[nodiscard]] bool has_work() const;
  [[nodiscard]] bool holds_back() const { return 2 * in_flight_ >= options.max_in_flight; }
  [[nodiscard]] std::exception_ptr obstacle() const;
  [[nodiscard]] Stamp::Time next_timer() const;
  [[nodiscard]] SteadyTime next_due() const;
  bool is_drained();
  void commit_last();
  void wind_up(const std::exception_ptr& error);

  std::unique_ptr<Store> store_;
  /// Other threads read it under the mutex.
  std::vector<std::unique_ptr<Population>> populations_;
  mutable std::mutex adding_;

  Inbox::Collection collection_;
  std::list<Waiter> waiters_;
  Stamp::Time round_time_;
  std::int64_t in_flight_ = 0;
  /// The last that closing waits for, however long that takes.
  std::optional<std::uint64_t> closing_wave_;
  /// When closing stops waiting for the messages that grains send.
  std::optional<SteadyTime> closing_deadline_;

  std::mutex closing_;
  platform::Thread thread_;
  std::exception_ptr closing_error_;
};

}  // namespace kw::detail
