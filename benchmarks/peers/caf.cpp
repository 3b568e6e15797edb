// The grains' workloads on the C++ Actor Framework 0.17. It also takes CAF's own options, such as
// --scheduler.max-threads=2.
#include <array>
#include <atomic>
#include <chrono>
#include <memory>
#include <thread>
#include <type_traits>
#include <vector>

#include <caf/all.hpp>

#include "../grains/driver.hpp"

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(bench::Baton)

namespace bench {
namespace {

using ProbeAtom = caf::atom_constant<caf::atom("probe")>;

/// CAF cannot tell when all messages have been handled. So each thread counts its turns on a line of its own.
class TurnCounts {
 public:
  void add() {
    thread_local std::atomic<std::uint64_t>& mine = counts_.at(threads_++).turns;
    mine.store(mine.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  }

  void wait_for(std::uint64_t more) {
    for (awaited_ += more; total() < awaited_;) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }

 private:
  struct alignas(128) Count {
    std::atomic<std::uint64_t> turns{0};
  };

  [[nodiscard]] std::uint64_t total() const {
    std::uint64_t sum = 0;
    for (std::size_t i = 0; i < threads_; ++i) sum += counts_[i].turns.load(std::memory_order_acquire);
    return sum;
  }

  std::array<Count, 1024> counts_;
  std::atomic<std::size_t> threads_{0};
  std::uint64_t awaited_ = 0;
};

TurnCounts turn_counts;
/// By place, which spares CAF a look-up by key.
std::vector<caf::actor> actors;

template <class State>
class Keeper final : public caf::event_based_actor {
 public:
  Keeper(caf::actor_config& config, bool relays) : event_based_actor(config), relays_(relays) {}

  caf::behavior make_behavior() override {
    const auto take = [this](std::int32_t value) {
      state.take(value);
      turn_counts.add();
    };
    if constexpr (std::is_same_v<State, Tally>) {
      if (relays_) return {[this](const Baton& baton) { relay(baton); }};
      return {take, [this](ProbeAtom, std::int32_t value) {
                state.take(value);
                return state.checksum;
              }};
    } else {
      return {take};
    }
  }

  State state;

 private:
  void relay(const Baton& baton) {
    state.take_in_any_order(baton.value);
    if (baton.hops > 0) {
      const Baton next = baton.next();
      anon_send(actors[next.place], next);
    }
    turn_counts.add();
  }

  bool relays_;
};

/// Sends from inside the scheduler, so that a receiver runs on the same thread while its message is in the
/// cache.
caf::behavior feed(caf::event_based_actor* self, const Scenario* scenario, const Traffic* traffic) {
  return {[=](std::uint64_t first) {
    constexpr std::uint64_t slice = 64;
    const std::uint64_t end = std::min<std::uint64_t>(first + slice, traffic->places.size());
    for (std::uint64_t i = first; i < end; ++i) {
      const std::uint32_t place = traffic->places[i];
      if (scenario->calls == Calls::sends) {
        self->anon_send(actors[place], Baton{traffic->values[i], place, scenario->grains});
      } else {
        self->anon_send(actors[place], traffic->values[i]);
      }
    }
    if (end < traffic->places.size()) self->anon_send(self, end);
  }};
}

template <class State>
class CafSide final : public Side {
 public:
  CafSide(const Scenario& scenario, caf::actor_system& system)
      : scenario_(scenario), system_(system), caller_(system) {}

  void spawn() override {
    actors.reserve(scenario_.grains);
    for (std::uint32_t place = 0; place < scenario_.grains; ++place)
      actors.push_back(system_.spawn<Keeper<State>, caf::lazy_init>(scenario_.calls == Calls::sends));
  }

  std::function<void()> prepare(const Traffic& traffic) override {
    if (scenario_.calls == Calls::tells) {
      return [&traffic] {
        for (std::size_t i = 0; i < traffic.places.size(); ++i)
          caf::anon_send(actors[traffic.places[i]], traffic.values[i]);
        turn_counts.wait_for(traffic.places.size());
      };
    }
    // A feeder for each thread. All messages to one actor go through the same, which keeps their order.
    const auto shares = std::make_shared<std::vector<Traffic>>(system_.scheduler().num_workers());
    for (std::size_t i = 0; i < traffic.places.size(); ++i) {
      Traffic& share = (*shares)[std::uint64_t{traffic.places[i]} * shares->size() / scenario_.grains];
      share.places.push_back(traffic.places[i]);
      share.values.push_back(traffic.values[i]);
    }
    std::vector<caf::actor> feeders;
    for (const Traffic& share : *shares) feeders.push_back(system_.spawn(feed, &scenario_, &share));
    return [shares, feeders, turns = traffic.places.size() * scenario_.turns_each()] {
      for (const caf::actor& feeder : feeders) caf::anon_send(feeder, std::uint64_t{0});
      turn_counts.wait_for(turns);
    };
  }

  std::uint64_t ask(std::uint32_t place, std::int32_t value) override {
    std::uint64_t reply = 0;
    caller_->request(actors[place], caf::infinite, ProbeAtom::value, value)
        .receive([&](std::uint64_t checksum) { reply = checksum; },
                 [&](const caf::error& error) { throw std::runtime_error(system_.render(error)); });
    return reply;
  }

  /// The actors are idle, and asking a million of them would take longer than the benchmark.
  std::uint64_t fingerprint() override {
    std::uint64_t sum = 0;
    for (std::uint32_t place = 0; place < scenario_.grains; ++place) {
      const auto* keeper = static_cast<Keeper<State>*>(caf::actor_cast<caf::abstract_actor*>(actors[place]));
      sum += fingerprint_of(key_at(place), keeper->state);
    }
    return sum;
  }

 private:
  const Scenario& scenario_;
  caf::actor_system& system_;
  caf::scoped_actor caller_;
};

std::vector<std::string> caf_options;

void run_caf(const Scenario& scenario) {
  if (scenario.calls == Calls::ring || !scenario.store.empty())
    throw std::invalid_argument("CAF has neither rings nor a store");
  // Never destroyed, since the system would wait for each actor to end.
  auto& config = *new caf::actor_system_config;
  if (const caf::error error = config.parse(caf_options, "/dev/null"))
    throw std::invalid_argument(config.render(error));
  auto& system = *new caf::actor_system(config);
  if (scenario.has_twins) {
    Driver(scenario, *new CafSide<History>(scenario, system)).run();
  } else {
    Driver(scenario, *new CafSide<Tally>(scenario, system)).run();
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  char** const others = std::stable_partition(argv + 1, argv + argc, [](std::string_view word) {
    return word.substr(0, word.find('=')).find('.') == std::string_view::npos;
  });
  bench::caf_options.assign(others, argv + argc);
  const int status = bench::run_side(static_cast<int>(others - argv), argv, bench::run_caf);
  std::cout.flush();
  std::_Exit(status);
}
