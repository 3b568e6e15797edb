// The grain types of test_grains.py and test_silos.py.
#pragma once

#include <array>
#include <tuple>
#include <utility>

#include <kernway/grain.hpp>

struct Deposit {
  std::int32_t amount;
  std::uint8_t times = 1;
};
struct Forward {
  std::uint64_t to;
  std::int32_t amount;
};
struct Balance {};
struct Peek {
  std::uint32_t index;
};
struct Remind {
  std::uint32_t seconds;
};
struct Overdrawn {
  std::int64_t balance;
};

struct Account {
  static constexpr std::string_view grain_name = "account";
  using Messages = kw::Messages<Deposit, Forward, Balance, Peek, Remind>;
  using Events = kw::Events<Overdrawn>;

  std::int64_t balance = 100;
  /// Depends on the order of the deposits.
  std::uint64_t digest = 0;
  std::array<std::int16_t, 2> slots{7, 8};

  void on(const Deposit& deposit, kw::Turn<Account>& turn) {
    balance += std::int64_t{deposit.amount} * deposit.times;
    digest = digest * 31 + static_cast<std::uint64_t>(deposit.amount);
    if (balance < 0) turn.emit(Overdrawn{balance});
  }
  void on(const Forward& forward, kw::Turn<Account>& turn) {
    balance -= forward.amount;
    turn.send<Account>(forward.to, Deposit{forward.amount});
  }
  [[nodiscard]] std::pair<std::int64_t, std::uint64_t> on(Balance /*balance*/) const {
    return {balance, digest};
  }
  [[nodiscard]] std::int16_t on(const Peek& peek) const { return slots[peek.index]; }
  static void on(const Remind& remind, kw::Turn<Account>& turn) {
    turn.set_timer(std::chrono::seconds(remind.seconds), Deposit{1});
  }
};

namespace plant {

using Name = kw::StringKey<8>;
enum class Mode : std::uint8_t { off, eco, full };
struct Label {
  Name owner = "nobody";
  Mode mode = Mode::eco;
  std::array<Deposit, 2> deposits{{{5, 2}, {6, 3}}};
};

struct Boiler {
  static constexpr std::string_view grain_name = "boiler";
  using Key = kw::StringKey<6>;
  using Messages = kw::Messages<Label, std::int32_t, double>;
  using Events = kw::Events<Label>;

  Label label;
  double level = 0;

  Label on(const Label& given, kw::Turn<Boiler>& turn) {
    turn.emit(given);
    return std::exchange(label, given);
  }
  [[nodiscard]] std::tuple<std::int8_t, double, std::tuple<std::int32_t, std::int32_t>, Name> on(
      std::int32_t number) const {
    return {-1, level, {number, number + 1}, label.owner};
  }
  void on(double more, kw::Turn<Boiler>& /*turn*/) { level += more; }
};

}  // namespace plant

struct Wide {
  static constexpr std::string_view grain_name = "wide";
  using Key = std::int64_t;
  using Messages = kw::Messages<std::int32_t, std::int64_t>;

  std::int64_t sum = 0;

  void on(std::int32_t more) { sum += more; }
  void on(std::int64_t more) { sum += 1000 * more; }
};

template <class T>
struct Last {
  static constexpr std::string_view grain_name = "wide";
  using Key = std::int64_t;
  using Messages = kw::Messages<T>;

  T value{};
  T spare = 9;

  void on(T given) { value = given; }
};

struct OldWide {
  std::int64_t sum;
};
