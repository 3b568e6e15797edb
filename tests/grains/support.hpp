// What the silo's tests share. KERNWAY_TEST_DEVICE names the device of the suites called Portable*,
// KERNWAY_TEST_SEEDS sets how many seeds run, and KERNWAY_TEST_FIRST_SEED where they begin.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include <kernway/grains.hpp>
#include <kernway/runtime/faults.hpp>

#include "../runtime/checks.hpp"
#include "grains.hpp"

namespace silo_tests {

using namespace grain_tests;
using namespace std::chrono_literals;

#define EXPECT_THROWS(Exception, expression, part) \
  EXPECT_TRUE(contains(error_of<kw::Exception>([&] { return expression; }), part))

inline std::uint64_t setting(const char* variable, std::uint64_t otherwise) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::stoull(text) : otherwise;
}

template <class Body>
void for_each_seed(std::uint64_t usual_count, const Body& body) {
  const std::uint64_t first = setting("KERNWAY_TEST_FIRST_SEED", 0);
  const std::uint64_t end = first + setting("KERNWAY_TEST_SEEDS", usual_count);
  for (std::uint64_t seed = first; seed < end && !::testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    body(seed);
  }
}

/// A chain of exactly these providers or devices, which soon tries a failed one again.
inline kw::BridgeOptions only(std::vector<std::string> names) {
  return {.fallback_chain = std::move(names),
          .fallback_to_cpu = false,
          .retry_backoff = {},
          .probe_interval = 2ms};
}

inline kw::Bridge on_cpu() { return kw::Bridge(only({"cpu"})); }

/// `isolated-NAME` runs in a worker.
inline kw::BridgeOptions on_test_device() {
  constexpr std::string_view prefix = "isolated-";
  const char* chosen = std::getenv("KERNWAY_TEST_DEVICE");
  const std::string name = chosen != nullptr ? chosen : "cpu";
  if (!name.starts_with(prefix)) return only({name});
  kw::BridgeOptions options = only({name.substr(prefix.size())});
  options.provider_options[options.fallback_chain[0]].isolate = true;
  return options;
}

/// Waits for something that a silo does by itself.
template <class Condition>
bool soon(const Condition& condition) {
  for (const auto end = std::chrono::steady_clock::now() + 1min; std::chrono::steady_clock::now() < end;) {
    if (condition()) return true;
    std::this_thread::sleep_for(1ms);
  }
  return false;
}

class SetClock {
 public:
  static constexpr kw::Stamp::Time start{std::chrono::years(50)};

  void set(std::chrono::microseconds since_start) { now_ = start + since_start; }
  [[nodiscard]] std::function<kw::Stamp::Time()> reader() const {
    return [this] { return now_.load(); };
  }

 private:
  std::atomic<kw::Stamp::Time> now_ = start;
};

/// A list that a silo's thread adds to while the test reads it.
template <class T>
class Heard {
 public:
  void add(const T& item) {
    const std::lock_guard lock(mutex_);
    items_.push_back(item);
  }
  [[nodiscard]] std::vector<T> all() const {
    const std::lock_guard lock(mutex_);
    return items_;
  }

 private:
  mutable std::mutex mutex_;
  std::vector<T> items_;
};

/// Injects faults until the end of the scope.
struct Faults {
  explicit Faults(const std::string& plan) { kw::inject_faults(plan); }
  Faults(const Faults&) = delete;
  Faults& operator=(const Faults&) = delete;
  ~Faults() { kw::inject_faults(""); }
};

template <class Grain>
std::map<kw::KeyOf<Grain>, Grain> by_key(const kw::Snapshot<Grain>& snapshot) {
  const std::vector keys = snapshot.keys.read();
  const std::vector states = snapshot.states.read();
  std::map<kw::KeyOf<Grain>, Grain> all;
  for (std::size_t row = 0; row < keys.size(); ++row) all.emplace(keys[row], states.at(row));
  EXPECT_EQ(all.size(), keys.size()) << "a key is there twice";
  return all;
}

/// What the silo's tests start with. It must outlast their silos.
class SiloTest : public ::testing::Test {
 protected:
  void TearDown() override { kw::Device("cpu").initialize(); }

  /// With the set clock, and failures heard.
  kw::SiloOptions watched(kw::SiloOptions options = {}) {
    options.clock = clock.reader();
    options.on_failure = [this](const kw::GrainFailure& failure) { failures.add(failure); };
    return options;
  }

  /// Tells each key from `first` on its own number.
  static void add_to_each(const kw::Grains<Counter>& counters, std::int32_t count, std::int32_t first = 0,
                          const kw::SequenceNumber& number = {}) {
    std::vector<std::uint64_t> keys;
    std::vector<Add> adds;
    for (std::int32_t key = first; key < first + count; ++key) {
      keys.push_back(key);
      adds.push_back({key});
    }
    counters.tell_each(keys, adds, number);
  }

  /// After add_to_each from 0, so many times.
  static void expect_added(const kw::Grains<Counter>& counters, std::size_t count, std::uint64_t times) {
    const std::map all = by_key(kw::snapshot(counters));
    EXPECT_EQ(all.size(), count);
    for (const auto& [key, counter] : all) {
      Total expected;
      while (expected.count < times) expected = {expected.count + 1, expected.checksum * 31 + key};
      ASSERT_EQ(counter.total, expected) << "key " << key << " has " << counter.total.count;
    }
  }

  static Total total_of(const kw::Grains<Counter>& counters, std::uint64_t key) {
    return counters.ask(key, Get{}).get();
  }

  SetClock clock;
  Heard<kw::GrainFailure> failures;
  TemporaryFolder folder;
  std::filesystem::path file = folder.path() / "grains.db";
};

}  // namespace silo_tests
