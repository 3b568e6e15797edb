// Random scripts from several threads, under random options, faults, resets and restarts, against a
// sequential model.
#include <array>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "bank_silo.hpp"

namespace silo_tests::model {
namespace {

using namespace bank;

/// Seeds take these in turn. `crash` is `lost` unless the device is isolated.
constexpr std::array<std::string_view, 8> mishaps{"partial", "lost",      "reset", "crash",
                                                  "oom",     "transient", "hang",  "none"};

class Run {
 public:
  Run(std::uint64_t seed, kw::BridgeOptions options)
      : dice_(seed),
        mishap_(mishaps.at(seed % mishaps.size())),
        bridge_(shaken(std::move(options))),
        has_store_(dice_.one_in(2)),
        script_(dice_, 3, setting("KERNWAY_TEST_SEEDS", 0) > 0 ? dice_.among({40, 150, 600}) : 60) {}

  void play() {
    SCOPED_TRACE(std::string(mishap_) + (has_store_ ? ", with a store" : ""));
    const Faults faults(fault_plan());
    open();
    for (std::size_t index = 0; index < script_.phases.size() && !::testing::Test::HasFailure(); ++index) {
      const Phase& phase = script_.phases[index];
      clock_.set(std::chrono::seconds(index));
      bank_->silo.flush();
      call_all(phase.openings);
      in_threads(lane_count + 1,
                 [&](unsigned lane) { lane < lane_count ? call_lane(phase, lane) : disturb(); });
      if (has_store_ && dice_.one_in(2)) open();
      bank_->silo.flush();
      compare(script_.model_after(phase.rows.back().pay.number));
    }
    if (mishap_ != "reset" && mishap_ != "none") {
      EXPECT_GT(kw::injected_fault_count(), 0U);
    }
    bank_->silo.close();
  }

  void mend_devices() const {
    for (const kw::Device& device : bridge_.devices())
      EXPECT_TRUE(soon([&] { return error_of([&] { device.initialize(); }) == "(no error)"; }));
  }

 private:
  kw::BridgeOptions shaken(kw::BridgeOptions options) {
    options.fallback_to_cpu = dice_.one_in(2);
    options.max_retries = dice_.among({0, 1, 3});
    options.max_replay_launches = dice_.among({1, 3, 1024});
    if (mishap_ == "hang") options.launch_timeout = 100ms;
    return options;
  }

  std::string fault_plan() {
    if (mishap_ == "reset" || mishap_ == "none") return "";
    // The others cost a timeout, or opening the device again.
    const bool is_cheap = mishap_ == "partial" || mishap_ == "oom" || mishap_ == "transient";
    std::string plan;
    for (std::string provider : bridge_.options().fallback_chain) {
      provider = provider.substr(0, provider.find(':'));
      for (std::uint32_t first = 1 + dice_.below(6), left = is_cheap ? 10 : 1 + dice_.below(2); left > 0;
           --left) {
        const std::uint32_t last = first + dice_.below(is_cheap ? 6 : 2);
        plan += (plan.empty() ? "" : ",") + provider + ":" + std::string(mishap_) + ":" +
                std::to_string(first) + "-" + std::to_string(last);
        first = last + 8 + dice_.below(40);
      }
    }
    return plan;
  }

  /// Closes the silo so far, and opens one with other options.
  void open() {
    if (bank_) {
      bank_->silo.close();
      earlier_turns_ += turns();
    }
    kw::SiloOptions options = random_silo_options(dice_);
    options.clock = clock_.reader();
    options.on_failure = [this](const kw::GrainFailure& failure) { failed_keys_.insert(failure.key); };
    if (has_store_) {
      const auto delivery = [&] {
        return dice_.among({kw::Delivery::before_commit, kw::Delivery::after_commit});
      };
      options.store = {.file = folder_.path() / "bank.db",
                       .checkpoint_interval = dice_.among({0ms, 3ms, 10'000ms}),
                       .replies = delivery(),
                       .events = delivery()};
    }
    const kw::GrainOptions for_accounts = random_grain_options(dice_);
    bank_.emplace(bridge_, options, for_accounts, random_grain_options(dice_));
    bank_->accounts.subscribe<Receipt>([this](std::int64_t key, const Receipt& receipt) {
      receipts_[{key, receipt.lane, receipt.hop}].push_back(receipt.chain);
    });
  }

  void call_lane(const Phase& phase, unsigned lane) const {
    std::vector<Row> rows;
    for (const Row& row : phase.rows) {
      if (row.pay.lane == lane) rows.push_back(row);
    }
    call_all(rows);
  }

  void call_all(std::span<const Row> rows) const {
    std::vector<Bank::Asked> asks;
    while (!rows.empty()) {
      const std::optional asked = bank_->call_first(rows);
      if (asked && asked->first->pay.number % 4 == 0) Bank::expect_reply(*asked);
      if (asked) asks.push_back(*asked);
    }
    for (const Bank::Asked& asked : asks) Bank::expect_reply(asked);
  }

  /// Does what must not change the outcome, while the callers are at work.
  void disturb() {
    std::this_thread::sleep_for(std::chrono::microseconds(dice_.below(3000)));
    if (dice_.one_in(2)) by_key(kw::snapshot(bank_->accounts));
    if (has_store_ && dice_.one_in(2)) bank_->silo.checkpoint();
    EXPECT_TRUE(contains(bank_->silo.metrics(), "account"));
    if (mishap_ != "reset") return;
    const std::vector devices = bridge_.devices();
    const kw::Device& device = devices.at(dice_.one_in(2) ? 0 : dice_.below(devices.size()));
    using enum kw::ResetType;
    device.reset({.reset_type = dice_.among({soft, context, hard, full}),
                  .wait_for_completion = dice_.one_in(2),
                  .force = true,
                  .reinitialize = dice_.one_in(2)});
    std::this_thread::sleep_for(std::chrono::microseconds(dice_.below(5000)));
    device.initialize();
  }

  [[nodiscard]] std::uint64_t turns() const {
    const kw::GrainStatistics accounts = bank_->accounts.statistics();
    return accounts.handled + accounts.failed + bank_->branches.statistics().handled;
  }

  void compare(const Model& model) const {
    bank_->expect_equal_to(model);
    EXPECT_EQ(receipts_, model.receipts);
    EXPECT_EQ(failed_keys_, model.failures);
    EXPECT_EQ(earlier_turns_ + turns(), model.turns);
  }

  Dice dice_;
  const std::string_view mishap_;
  const kw::Bridge bridge_;
  const bool has_store_;
  const Script script_;
  TemporaryFolder folder_;
  SetClock clock_;
  Receipts receipts_;
  std::multiset<std::string> failed_keys_;
  std::uint64_t earlier_turns_ = 0;
  std::optional<Bank> bank_;
};

void play_seeds(std::uint64_t usual_count, const kw::BridgeOptions& options) {
  for_each_seed(usual_count, [&](std::uint64_t seed) {
    Run run(seed, options);
    run.play();
    run.mend_devices();
  });
}

TEST(PortableSilo, EqualsASequentialModel) { play_seeds(mishaps.size(), on_test_device()); }

TEST(DriversSilo, EqualsASequentialModelOnSeveralDevices) {
  play_seeds(3, only({"opencl:0", "opencl:1", "cuda"}));
}

}  // namespace
}  // namespace silo_tests::model
