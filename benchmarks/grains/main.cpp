// Kernway's side of the grains' benchmarks, on the device that KERNWAY_TEST_DEVICE names.
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include <kernway/grains.hpp>

#include "driver.hpp"
#include "grains.hpp"

namespace bench {
namespace {

/// With no fallback, so that a failing device cannot lend another's times.
kw::Bridge chosen_bridge() {
  const char* named = std::getenv("KERNWAY_TEST_DEVICE");
  return kw::Bridge({.fallback_chain = {named != nullptr ? named : "cpu"}, .fallback_to_cpu = false});
}

kw::SiloOptions options_for(const Scenario& scenario) {
  if (scenario.store.empty()) return {};
  if (std::filesystem::exists(scenario.store))
    throw kw::Error("the store '" + scenario.store + "' must be new");
  return {.store = kw::StoreOptions{.file = scenario.store}};
}

template <class Grain>
class SiloSide : public Side {
 public:
  explicit SiloSide(const Scenario& scenario)
      : scenario_(scenario), silo_(chosen_bridge(), options_for(scenario)), grains_(silo_) {}

  std::function<void()> prepare(const Traffic& traffic) override {
    std::vector<std::uint64_t> keys(traffic.places.size());
    std::vector<Message> messages(keys.size());
    for (std::size_t i = 0; i < keys.size(); ++i) {
      keys[i] = key_at(traffic.places[i]);
      if constexpr (std::is_same_v<Message, Baton>) {
        messages[i] = {traffic.values[i], traffic.places[i], scenario_.grains};
      } else {
        messages[i] = traffic.values[i];
      }
    }
    return [this, keys = std::move(keys), messages = std::move(messages)] {
      if (scenario_.calls == Calls::tells) {
        for (std::size_t i = 0; i < keys.size(); ++i) grains_.tell(keys[i], messages[i]);
      } else {
        grains_.tell_each(keys, messages);
      }
      silo_.flush();
      if (silo_.options().store) silo_.checkpoint();
    };
  }

  std::uint64_t ask(std::uint32_t place, std::int32_t value) override {
    if constexpr (std::is_same_v<Grain, Counter>) {
      return grains_.ask(key_at(place), Probe{value}).get();
    } else {
      throw kw::Error("only counters reply");
    }
  }

  std::uint64_t fingerprint() override {
    const kw::Snapshot snapshot = kw::snapshot(grains_);
    const std::vector<std::uint64_t> keys = snapshot.keys.read();
    std::uint64_t sum = 0;
    snapshot.states.read_in_place([&](std::span<const Grain> all) {
      for (std::size_t i = 0; i < all.size(); ++i) sum += fingerprint_of(keys[i], all[i].state);
    });
    return sum;
  }

 protected:
  [[nodiscard]] const kw::Grains<Grain>& grains() const { return grains_; }

 private:
  using Message = std::conditional_t<std::is_same_v<Grain, Runner>, Baton, std::int32_t>;

  const Scenario& scenario_;
  kw::Silo silo_;
  kw::Grains<Grain> grains_;
};

class RingSide final : public SiloSide<Counter> {
 public:
  explicit RingSide(const Scenario& scenario) : SiloSide(scenario), ring_(grains(), all_keys(scenario)) {}

  std::uint64_t ask(std::uint32_t place, std::int32_t value) override {
    return ring_.ask(key_at(place), Probe{value}).get();
  }

  std::uint64_t fingerprint() override {
    if (const kw::RingStatistics statistics = ring_.statistics();
        !statistics.is_resident || statistics.batched > 0)
      throw kw::Error("batches serve the ring: " + statistics.why_batches);
    return SiloSide::fingerprint();
  }

 private:
  static std::vector<std::uint64_t> all_keys(const Scenario& scenario) {
    std::vector<std::uint64_t> keys(scenario.grains);
    for (std::uint32_t place = 0; place < scenario.grains; ++place) keys[place] = key_at(place);
    return keys;
  }

  kw::Ring<Counter> ring_;
};

std::unique_ptr<Side> side_for(const Scenario& scenario) {
  if (scenario.calls == Calls::ring) return std::make_unique<RingSide>(scenario);
  if (scenario.calls == Calls::sends) return std::make_unique<SiloSide<Runner>>(scenario);
  if (scenario.has_twins) return std::make_unique<SiloSide<Twin>>(scenario);
  return std::make_unique<SiloSide<Counter>>(scenario);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_side(argc, argv, [](const bench::Scenario& scenario) {
    bench::Driver(scenario, *bench::side_for(scenario)).run();
  });
}
