// The grain types that the silo's tests share.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <string_view>

#include <kernway/grain.hpp>

namespace grain_tests {

struct Add {
  std::int32_t value = 0;
};
struct Get {};
/// Changes the checksum, and then writes to `marks[index]`.
struct Mark {
  std::int32_t index = 0;
};
/// Counts here, and goes on to the next key while hops are left.
struct Hop {
  std::uint32_t hops = 0;
};
struct AddLater {
  std::int32_t value = 0;
  std::int32_t milliseconds = 0;
};
struct Announce {};
/// Counts here, and sends so many to the partner key, for ever.
struct Bounce {
  std::uint32_t copies = 1;
};
/// Takes so many steps.
struct Spin {
  std::uint64_t steps = 0;
};

struct Total {
  std::uint64_t count = 0;
  std::uint64_t checksum = 0;

  friend bool operator==(const Total&, const Total&) = default;
};

struct Counter {
  static constexpr std::string_view grain_name = "counter";
  using Messages = kw::Messages<Add, Get, Mark, Hop, AddLater, Announce, Bounce, Spin>;
  using Events = kw::Events<Total>;

  std::array<std::uint8_t, 8> marks{};
  Total total;

  void on(const Add& add) {
    ++total.count;
    total.checksum = total.checksum * 31 + static_cast<std::uint64_t>(add.value);
  }
  [[nodiscard]] Total on(const Get& /*get*/) const { return total; }
  void on(const Mark& mark) {
    ++total.checksum;
    ++marks[mark.index];
  }
  void on(const Hop& hop, kw::Turn<Counter>& turn) {
    ++total.count;
    if (hop.hops > 0) turn.send<Counter>(turn.key() + 1, Hop{hop.hops - 1});
  }
  static void on(const AddLater& later, kw::Turn<Counter>& turn) {
    turn.set_timer(std::chrono::milliseconds(later.milliseconds), Add{later.value});
  }
  void on(const Announce& /*announce*/, kw::Turn<Counter>& turn) const { turn.emit(total); }
  void on(const Bounce& bounce, kw::Turn<Counter>& turn) {
    ++total.count;
    for (std::uint32_t i = 0; i < bounce.copies; ++i) turn.send<Counter>(turn.key() ^ 1U, bounce);
  }
  void on(const Spin& spin) {
    for (std::uint64_t step = 0; step < spin.steps; ++step)
      total.checksum = (total.checksum >> 7U) * 31 + step;
  }
};

/// Counter as an earlier release of a program had it.
struct OldCounter {
  static constexpr std::string_view grain_name = "counter";
  using Messages = kw::Messages<Add>;

  std::uint32_t count = 0;
  std::int32_t sum = 0;

  void on(const Add& add) {
    ++count;
    sum += add.value;
  }
};

}  // namespace grain_tests
