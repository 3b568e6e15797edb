#pragma once

#include <cstdint>
#include <map>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "../runtime/test_device.hpp"
#include "ring_grains.hpp"
#include "support.hpp"

namespace ring_tests {

using namespace std::chrono_literals;
using silo_tests::Faults, silo_tests::on_cpu, silo_tests::on_test_device, silo_tests::only, silo_tests::soon;
using Key = Dial::Key;

inline std::vector<Key> keys_named(const std::string& prefix, int count) {
  std::vector<Key> keys;
  keys.reserve(count);
  for (int i = 0; i < count; ++i) keys.emplace_back(prefix + std::to_string(i));
  return keys;
}

/// One sender, whose random messages also go to plain objects on the host.
class Sender {
 public:
  Sender(const kw::Grains<Dial>& dials, const kw::Ring<Dial>& ring, std::vector<Key> keys, unsigned seed)
      : dials_(dials), ring_(ring), keys_(std::move(keys)), random_(seed) {}

  /// One message in `ordinary_one_in` passes the ring by. Checks all replies, and then the states.
  void run(int messages, unsigned ordinary_one_in = 0) {
    for (int i = 0; i < messages; ++i) {
      if (ordinary_one_in != 0 && random_() % ordinary_one_in == 0) {
        send_one(dials_);
      } else {
        send_one(ring_);
      }
      if (random_() % 64 == 0) check_answers();
    }
    check_answers();
    for (const Key& key : keys_) EXPECT_EQ(ring_.ask(key, Look{}).get(), model[key]) << key.view();
  }

  std::map<Key, Dial> model;

 private:
  template <class Way>
  void send_one(const Way& way) {
    const Key& key = keys_[random_() % keys_.size()];
    Stir stir{static_cast<std::int32_t>(random_() % 9), static_cast<std::uint32_t>(random_())};
    const auto choice = random_() % 16;
    if (choice == 0) {
      stir.cell += 9;
      bad_.push_back(way.ask(key, stir));
    } else if (choice < 3) {
      Fill fill;
      for (std::uint8_t& byte : fill.bytes) byte = static_cast<std::uint8_t>(random_());
      way.tell(key, fill);
      model[key].on(fill);
    } else if (choice < 8) {
      good_.emplace_back(way.ask(key, stir), model[key].on(stir));
    } else {
      way.tell(key, stir);
      model[key].on(stir);
    }
  }

  void check_answers() {
    for (const auto& [answer, expected] : std::exchange(good_, {})) ASSERT_EQ(answer.get(), expected);
    for (const auto& answer : std::exchange(bad_, {}))
      EXPECT_THROWS(KernelError, answer.get(), "cells[stir.cell]");
  }

  const kw::Grains<Dial>& dials_;
  const kw::Ring<Dial>& ring_;
  const std::vector<Key> keys_;
  std::mt19937 random_;
  std::vector<std::pair<kw::Answer<std::uint32_t>, std::uint32_t>> good_;
  std::vector<kw::Answer<std::uint32_t>> bad_;
};

/// Asks until the loop takes a turn.
inline bool gets_looped(const kw::Ring<Dial>& ring, const Key& key) {
  const std::uint64_t before = ring.statistics().looped;
  return soon([&] {
    ring.ask(key, Look{}).get();
    return ring.statistics().looped > before;
  });
}

}  // namespace ring_tests
