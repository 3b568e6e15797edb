// Random scripts from several threads, while silos crash, drain and are replaced, against a sequential model.
#include <array>
#include <mutex>
#include <set>

#include "../grains/bank_silo.hpp"
#include "support.hpp"

namespace cluster_tests {
namespace {

using namespace bank;

class SeededCluster : public Cluster {
 protected:
  void play(std::uint64_t seed) {
    dice_ = Dice(seed);
    name = new_name();
    clock.set(0s);
    const Script script(dice_, 3, setting("KERNWAY_TEST_SEEDS", 0) > 0 ? dice_.among({60, 150, 600}) : 150);
    servers_ = std::vector<Server>(dice_.among({2, 3, 3, 4}));
    for (std::size_t number = 0; number < servers_.size(); ++number) start(number);
    database_crashes_ = seed % 4 == 0 ? 1 : 0;
    const std::size_t earlier_failures = failures.all().size();

    Receipts receipts;
    // Only the network puts a phase's events after the comparison before it, and TSan cannot see that.
    std::mutex hearing;
    const BankAt<kw::Cluster> bank(client());
    bank.accounts.subscribe<Receipt>([&](std::int64_t key, const Receipt& receipt) {
      const std::lock_guard lock(hearing);
      receipts[{key, receipt.lane, receipt.hop}].push_back(receipt.chain);
    });
    for (std::size_t index = 0; index < script.phases.size() && !HasFailure(); ++index) {
      const Phase& phase = script.phases[index];
      clock.set(std::chrono::seconds(index));
      bank.silo.flush();
      for (std::span<const Row> rows = phase.openings; !rows.empty();) bank.call_first(rows);
      bank.silo.flush();
      in_threads(lane_count,
                 [&](unsigned lane) { call_lane(bank, phase, lane, Dice(seed * 100 + index * 10 + lane)); });
      in_threads(2, [&](unsigned thread) { thread == 0 ? bank.silo.flush() : disturb(); });

      const Model model = script.model_after(phase.rows.back().pay.number);
      bank.expect_equal_to(model);
      const std::lock_guard lock(hearing);
      EXPECT_EQ(receipts, model.receipts);
      // A turn that a crash undoes may fail again.
      EXPECT_EQ(failed_keys(earlier_failures), std::set(model.failures.begin(), model.failures.end()));
    }
    bank.silo.close();
    EXPECT_EQ(complaints.all(), std::vector<std::string>{});
    std::ranges::for_each(replaced_, crash);
    replaced_.clear();
    servers_.clear();
  }

 private:
  void start(std::size_t number) {
    kw::SiloServerOptions options = shard(static_cast<int>(number), std::ssize(servers_));
    options.silo.max_queued = dice_.among({4, 100, 1 << 17});
    options.silo.max_batch = dice_.among({3, 100, 1 << 15});
    options.silo.max_turns = dice_.among({1, 7, 1024});
    options.silo.shards = dice_.among({1, 2});
    options.silo.store = {.checkpoint_interval = dice_.among({0ms, 10ms, 10'000ms, 10'000ms}),
                          .replies = dice_.among({kw::Delivery::before_commit, kw::Delivery::after_commit}),
                          .when_owned = kw::WhenOwned::take_over};
    auto server = std::make_unique<kw::SiloServer>(on_cpu(), options);
    const kw::Grains<Account> accounts(server->silo(), random_grain_options(dice_));
    const kw::Grains<Branch> branches(server->silo(), random_grain_options(dice_));
    server->start();
    servers_[number] = std::move(server);
  }

  void disturb() {
    const std::lock_guard lock(disturbing_);
    // What has just been sent gets the time to arrive.
    std::this_thread::sleep_for(std::chrono::microseconds(dice_.below(4000)));
    if (database_crashes_ > 0 && dice_.one_in(3)) {
      --database_crashes_;
      return local_postgres::control("crash");
    }
    const std::size_t number = dice_.below(servers_.size());
    const std::uint32_t fate = dice_.below(5);
    if (fate < 3) crash(servers_[number]);
    if (fate == 3) servers_[number]->close();
    if (fate == 4) replaced_.push_back(std::move(servers_[number]));
    start(number);
  }

  void call_lane(const BankAt<kw::Cluster>& bank, const Phase& phase, unsigned lane, Dice dice) {
    std::vector<Row> rows;
    std::ranges::copy_if(phase.rows, std::back_inserter(rows),
                         [&](const Row& row) { return row.pay.lane == lane; });
    std::vector<Bank::Asked> asks;
    for (std::span<const Row> rest = rows; !rest.empty();) {
      if (const std::optional asked = bank.call_first(rest)) asks.push_back(*asked);
      if (dice.one_in(8)) disturb();
    }
    for (const Bank::Asked& asked : asks) {
      try {
        asked.second.get();
      } catch (const kw::DuplicateError&) {
        continue;
      } catch (const kw::Error&) {  // NOLINT(*-empty-catch): the model tells whether it should fail.
      }
      Bank::expect_reply(asked);
    }
  }

  /// Without those of commits, which have no grain.
  [[nodiscard]] std::set<std::string> failed_keys(std::size_t first) const {
    const std::vector all = failures.all();
    std::set<std::string> keys;
    for (const kw::GrainFailure& failure : std::span(all).subspan(first)) {
      if (!failure.grain_name.empty()) keys.insert(failure.key);
    }
    return keys;
  }

  std::mutex disturbing_;
  Dice dice_{0};
  int database_crashes_ = 0;
  std::vector<Server> servers_;
  /// They have lost their shards, and run on until they notice.
  std::vector<Server> replaced_;
};

TEST_F(SeededCluster, EqualsASequentialRunWhateverFails) {
  for_each_seed(4, [&](std::uint64_t seed) { play(seed); });
}

}  // namespace
}  // namespace cluster_tests
