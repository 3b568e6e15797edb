// Plays the bank's scripts to a real silo, and compares that with the model.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "bank_model.hpp"
#include "support.hpp"

namespace bank {

inline kw::SiloOptions random_silo_options(Dice& dice) {
  return {.max_queued = dice.among({2, 20, 100, 1 << 18}),
          .when_full = dice.one_in(3) ? kw::WhenFull::reject : kw::WhenFull::block,
          .max_batch = dice.among({3, 16, 100, 1 << 16}),
          .max_turns = dice.among({1, 2, 7, 1024}),
          .shards = dice.among({1, 2, 3, 8}),
          .stall_timeout = std::chrono::minutes(2)};
}

inline kw::GrainOptions random_grain_options(Dice& dice) {
  kw::GrainOptions options;
  if (dice.one_in(2)) options.max_active = dice.among({1, 4, 30});
  if (dice.one_in(3)) options.idle_timeout = std::chrono::milliseconds(dice.among({500, 1500}));
  return options;
}

/// The host is a kw::Silo or a kw::Cluster.
template <class Host>
class BankAt {
 public:
  explicit BankAt(const auto& options) : silo(options), accounts(silo), branches(silo) {}
  BankAt(const kw::Bridge& bridge, const kw::SiloOptions& options, const kw::GrainOptions& for_accounts = {},
         const kw::GrainOptions& for_branches = {})
      : silo(bridge, options), accounts(silo, for_accounts), branches(silo, for_branches) {}

  Host silo;
  kw::Grains<Account> accounts;
  kw::Grains<Branch> branches;

  using Asked = std::pair<const Row*, kw::Answer<std::uint64_t>>;

  /// Makes the first call of `rows`, again if it is rejected, and drops that from them.
  std::optional<Asked> call_first(std::span<const Row>& rows, const kw::Producer* producer = nullptr) const {
    const Row& row = rows.front();
    const std::size_t count = row.call == Row::Call::column ? column_length(rows) : 1;
    const kw::SequenceNumber number =
        producer != nullptr ? producer->number(row.pay.number) : kw::SequenceNumber();
    for (;; std::this_thread::sleep_for(std::chrono::microseconds(100))) {
      try {
        std::optional<Asked> asked = call(rows.first(count), number);
        rows = rows.subspan(count);
        return asked;
      } catch (const kw::QueueFullError&) {
        EXPECT_EQ(silo.options().when_full, kw::WhenFull::reject);
      }
    }
  }

  static void expect_reply(const Asked& asked) {
    const Row& row = *asked.first;
    const kw::Answer<std::uint64_t>& answer = asked.second;
    if (row.reply) {
      EXPECT_NO_THROW(EXPECT_EQ(answer.get(), *row.reply) << "row " << row.pay.number);
    } else if (row.pay.deed == Deed::mark) {
      EXPECT_THROWS(KernelError, answer.get(), "marks[pay.argument]");
    } else {
      EXPECT_THROWS(Error, answer.get(), "outbox_bytes");
    }
  }

  void expect_equal_to(const Model& model) const {
    const auto [of_accounts, of_branches] = kw::snapshots(accounts, branches);
    std::uint64_t breaches = 0;
    EXPECT_EQ(of_accounts.keys.size(), model.accounts.size());
    for (const auto& [key, account] : silo_tests::by_key(of_accounts)) {
      ASSERT_TRUE(model.accounts.contains(key)) << "account " << key;
      const Books& expected = model.accounts.at(key);
      const Books& books = account.books;
      ASSERT_EQ(std::tie(books.chains, books.credit, books.woken, books.marks),
                std::tie(expected.chains, expected.credit, expected.woken, expected.marks))
          << "account " << key;
      breaches += account.causality.breaches;
    }
    std::map<std::string, Ledger> ledgers;
    for (const auto& [name, branch] : silo_tests::by_key(of_branches)) {
      ledgers[std::string(name.view())] = {branch.chains, branch.reported};
      breaches += branch.causality.breaches;
    }
    EXPECT_EQ(ledgers, model.branches);
    EXPECT_EQ(breaches, 0U);
    const kw::GrainStatistics statistics = accounts.statistics();
    EXPECT_EQ(statistics.timers, model.timers.size());
    EXPECT_EQ(statistics.active + statistics.evicted, model.accounts.size());
    EXPECT_EQ(statistics.queued, 0U);
  }

 private:
  [[nodiscard]] std::size_t column_length(std::span<const Row> rows) const {
    const auto end = std::ranges::find_if(rows, [](const Row& row) { return row.call != Row::Call::column; });
    if constexpr (std::is_same_v<Host, kw::Silo>) {
      // A longer one would be rejected for ever.
      if (silo.options().when_full == kw::WhenFull::reject)
        return std::min<std::int64_t>(end - rows.begin(), silo.options().max_queued);
    }
    return end - rows.begin();
  }

  [[nodiscard]] std::optional<Asked> call(std::span<const Row> rows, const kw::SequenceNumber& number) const {
    const Row& row = rows.front();
    if (row.call == Row::Call::ask) return Asked{&row, accounts.ask(row.key, row.pay, number)};
    if (row.call == Row::Call::ask_branch) {
      const Note note{row.pay.lane, static_cast<std::uint16_t>(row.pay.value)};
      return Asked{&row, branches.ask(row.pay.branch, note, number)};
    }
    if (row.call == Row::Call::tell) accounts.tell(row.key, row.pay, number);
    if (row.call == Row::Call::broadcast) accounts.broadcast(row.pay, number);
    if (row.call == Row::Call::column) {
      std::vector<std::int64_t> keys;
      std::vector<Pay> pays;
      for (const Row& each : rows) {
        keys.push_back(each.key);
        pays.push_back(each.pay);
      }
      accounts.tell_each(keys, pays, number);
    }
    return std::nullopt;
  }
};

using Bank = BankAt<kw::Silo>;

}  // namespace bank
