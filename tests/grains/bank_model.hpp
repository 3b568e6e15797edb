// Random scripts for the bank, and what they must lead to, worked out one message at a time without a silo.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "bank.hpp"

namespace bank {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::uint32_t below(std::size_t bound) { return static_cast<std::uint32_t>(engine_() % bound); }
  bool one_in(std::size_t count) { return below(count) == 0; }
  template <class T = std::int64_t>
  T among(std::initializer_list<T> choices) {
    return std::data(choices)[below(choices.size())];
  }

 private:
  std::mt19937_64 engine_;
};

inline constexpr std::int64_t hot_key = 1;

/// One message from a caller. The rows of a column follow each other.
struct Row {
  enum class Call : std::uint8_t { tell, ask, column, broadcast, ask_branch };

  Call call = Call::tell;
  std::int64_t key = 0;
  Pay pay;
  /// From the model. Empty if the turn fails.
  std::optional<std::uint64_t> reply;
};

/// The clock stands at one second for each earlier phase.
struct Phase {
  /// They make the accounts that a broadcast might or might not find. They go first.
  std::vector<Row> openings;
  std::vector<Row> rows;
};

/// By key, lane and hop.
using Receipts = std::map<std::tuple<std::int64_t, int, int>, std::vector<std::uint64_t>>;
/// A branch's chains, and what was reported to it.
using Ledger = std::pair<std::array<std::uint64_t, lane_count>, std::uint64_t>;

struct Model {
  std::map<std::int64_t, Books> accounts;
  std::map<std::string, Ledger> branches;
  std::map<std::int64_t, std::pair<std::int64_t, Wake>> timers;
  Receipts receipts;
  /// The keys of the turns that failed, and that nobody had asked.
  std::multiset<std::string> failures;
  std::uint64_t turns = 0;
  std::int64_t second = 0;

  std::optional<std::uint64_t> run(const Row& row) {
    if (row.call == Row::Call::ask_branch) {
      std::uint64_t& chain = branch(row.pay.branch).first.at(row.pay.lane);
      return chain = chain * 31 + static_cast<std::uint16_t>(row.pay.value);
    }
    if (row.call != Row::Call::broadcast) return pay(row.key, row.pay, row.call == Row::Call::ask);
    for (const auto& [key, books] : accounts) pay(key, row.pay, false);
    return std::nullopt;
  }

  void set_clock(std::int64_t now) {
    second = now;
    for (const auto& [key, timer] : std::exchange(timers, {})) {
      const auto& [due, wake] = timer;
      if (due > now) {
        timers[key] = timer;
        continue;
      }
      Books& books = account(key);
      books.woken = books.woken * 31 + wake.value;
      if (wake.repeats > 0) timers[key] = {now + 1, {wake.value + 1, std::uint16_t(wake.repeats - 1)}};
    }
  }

 private:
  Books& account(std::int64_t key) {
    ++turns;
    return accounts[key];
  }
  Ledger& branch(const Name& name) {
    ++turns;
    return branches[std::string(name.view())];
  }

  std::optional<std::uint64_t> pay(std::int64_t key, Pay pay, bool is_asked) {
    std::optional<std::uint64_t> reply;
    for (std::size_t hop = 0; hop <= pay.hops; ++hop, ++key) {
      std::uint64_t& chain = account(key).chains.at(pay.lane).at(hop);
      const bool is_bad =
          (pay.deed == Deed::mark && (pay.argument < 0 || pay.argument > 3)) ||
          (pay.deed == Deed::scatter && pay.argument * sizeof(Credit) > Account::outbox_bytes);
      if (is_bad && hop == pay.hops) {
        if (hop > 0 || !is_asked) failures.insert(std::to_string(key));
        break;
      }
      chain = chain * 31 + pay.value;
      if (hop == 0) reply = chain;
      if (hop == pay.hops) act(key, pay, chain);
      pay.value = static_cast<std::uint32_t>(chain);
    }
    return reply;
  }

  void act(std::int64_t key, const Pay& pay, std::uint64_t chain) {
    const auto routed = [](const auto& subject) {
      return std::int64_t(kw::routed_key(subject, route_count));
    };
    const std::uint16_t part = chain & 0xffffU;
    switch (pay.deed) {
      case Deed::nothing:
        break;
      case Deed::mark:
        ++accounts[key].marks.at(pay.argument);
        [[fallthrough]];
      case Deed::emit:
        receipts[{key, pay.lane, pay.hops}].push_back(chain);
        break;
      case Deed::route:
        account(routed(key)).credit += chain;
        break;
      case Deed::report:
        branch(pay.branch).second += part;
        account(routed(pay.branch)).credit += part;
        break;
      case Deed::proclaim:
        branch(pay.branch).second += part;
        for (const auto& [each, books] : accounts) account(each).credit += part;
        break;
      case Deed::set_timer:
        timers[key] = {second + pay.argument, {pay.value, std::uint16_t(pay.value % 3)}};
        break;
      case Deed::cancel_timer:
        timers.erase(key);
        break;
      case Deed::scatter:
        for (std::int32_t i = 0; i < pay.argument; ++i) account(key - i).credit += chain;
        break;
    }
  }
};

/// Rows are numbered from 1, through all phases.
class Script {
 public:
  Script(Dice& dice, std::size_t phase_count, std::size_t rows_in_each)
      : dice_(dice), key_count_(dice.among<std::uint32_t>({3, 12, 40, 100})) {
    while (phases.size() < phase_count) add_phase(rows_in_each);
  }

  std::vector<Phase> phases;
  std::uint32_t last_number = 0;

  /// After the rows up to that number, at the time of the last of them.
  [[nodiscard]] Model model_after(std::uint64_t number) const {
    Model model;
    std::uint64_t done = 0;
    for (std::size_t index = 0; index < phases.size() && done < number; ++index) {
      model.set_clock(static_cast<std::int64_t>(index));
      for (const auto* rows : {&phases[index].openings, &phases[index].rows}) {
        for (const Row& row : *rows) {
          if (++done <= number) model.run(row);
        }
      }
    }
    return model;
  }

 private:
  void add_phase(std::size_t rows) {
    model_.set_clock(static_cast<std::int64_t>(phases.size()));
    Phase& phase = phases.emplace_back();
    const bool broadcasts = dice_.one_in(2);
    while (phase.rows.size() < rows) add_call(phase.rows, broadcasts);
    if (broadcasts) {
      Model trial = model_;
      for (const Row& row : phase.rows) trial.run(row);
      for (const auto& [key, books] : trial.accounts) {
        if (!model_.accounts.contains(key)) phase.openings.push_back({Row::Call::column, key});
      }
    }
    for (auto* part : {&phase.openings, &phase.rows}) {
      for (Row& row : *part) {
        row.pay.number = ++last_number;
        row.reply = model_.run(row);
      }
    }
  }

  void add_call(std::vector<Row>& rows, bool broadcasts) {
    using enum Row::Call;
    const auto lane = static_cast<std::uint8_t>(dice_.below(lane_count));
    if (broadcasts && dice_.one_in(15)) {
      Row& row = rows.emplace_back(Row{broadcast, 0, {.value = dice_.below(1000), .lane = lane}});
      row.pay.deed = dice_.among({Deed::nothing, Deed::emit, Deed::mark});
      row.pay.argument = 4;
      return;
    }
    const Row::Call call = dice_.among({tell, tell, ask, ask, ask_branch, column});
    for (std::uint32_t left = call == column ? 1 + dice_.below(30) : 1; left > 0; --left)
      rows.push_back({call, random_key(), random_pay(lane, broadcasts && dice_.one_in(4))});
  }

  /// A third of them are one hot key, and some differ only in their upper halves.
  std::int64_t random_key() {
    if (dice_.one_in(3)) return hot_key;
    const std::int64_t key = std::int64_t{dice_.below(key_count_)} - 2;
    return dice_.one_in(10) ? key * (std::int64_t{1} << 40U) : key;
  }

  Pay random_pay(std::uint8_t lane, bool may_proclaim) {
    using enum Deed;
    Pay pay{
        .branch = dice_.among<Name>({"", "a", "north", "sixteen bytes: a", "sixteen bytes: b", "Köln'\""}),
        .value = dice_.below(1U << 31U),
        .lane = lane,
        .hops = static_cast<std::uint8_t>(dice_.below(max_hops + 1)),
        .deed = dice_.among({nothing, emit, route, report, may_proclaim ? proclaim : report, mark, scatter})};
    pay.argument = pay.deed == mark ? dice_.among({0, 1, 3, 3, 4, -1, 1 << 30}) : dice_.among({1, 2, 4, 40});
    // A grain has one timer, so only one sender's order may decide about it.
    if (lane == 0 && dice_.one_in(3)) {
      pay.deed = dice_.one_in(4) ? cancel_timer : set_timer;
      pay.argument = dice_.among({1, 1, 2, 3});
      pay.hops = 0;
    }
    return pay;
  }

  Dice& dice_;
  std::uint32_t key_count_;
  Model model_;
};

}  // namespace bank
