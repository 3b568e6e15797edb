#include <array>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "fields.hpp"
#include "support.hpp"

namespace silo_tests::stream {
namespace {

using fields::Cell;
using fields::Sample;
using Scales = kw::Streams<fields::Scale>;
using Results = std::map<std::string, std::vector<Cell>>;

class Stream : public SiloTest {
 protected:
  static constexpr std::array<Cell, 3> weights{100'000, 200'000, 300'000};

  static kw::Batcher<Sample, Cell> batcher_on(const kw::Bridge& bridge,
                                              const kw::BatcherOptions& options = {}) {
    const kw::Buffer shared(weights);
    return kw::make_batcher<fields::weigh>(bridge, options, kw::slot::input, shared, kw::slot::output);
  }

  void listen(const Scales& scales) {
    scales.subscribe([this](const kw::StringKey<16>& key, Cell result) {
      heard[std::string(key.view())].push_back(result);
    });
  }

  Results heard;
};

using PortableStream = Stream;

TEST_F(PortableStream, GivesEachKeyItsResultsInOrderThroughFaultsAndBadItems) {
  for_each_seed(2, [&](std::uint64_t seed) {
    std::mt19937_64 random(seed);
    kw::BridgeOptions options = on_test_device();
    options.batch_size = 32;
    const kw::Bridge bridge(options);
    const std::string provider = bridge.devices().front().provider();
    const kw::Batcher batcher = batcher_on(
        bridge, {.max_queued = 40, .when_full = seed % 2 == 0 ? kw::WhenFull::block : kw::WhenFull::reject});
    const kw::Silo silo(bridge, watched({.max_queued = 200, .stall_timeout = 1min}));
    const Scales scales(silo, batcher);
    heard.clear();
    listen(scales);
    const Faults faults(provider + ":partial:2," + provider + ":transient:5-14," + provider +
                        ":lost:" + std::to_string(18 + random() % 5));
    std::vector<kw::StringKey<16>> keys;
    std::vector<Sample> samples;
    Results expected;
    std::uint64_t bad = 0;
    for (std::uint16_t number = 0; number < 800; ++number) {
      const std::string key = "key " + std::to_string(random() % 7);
      const auto index = static_cast<std::uint16_t>(random() % 100 == 0 ? 3 : random() % 3);
      keys.emplace_back(key);
      samples.push_back({index, number});
      if (index < 3) expected[key].push_back(weights.at(index) + number);
      bad += index / 3;
    }
    scales.tell_each(keys, samples);
    silo.flush();
    EXPECT_EQ(heard, expected);
    EXPECT_EQ(scales.statistics().failed, bad);
    EXPECT_EQ(scales.statistics().handled, keys.size() - bad);
    EXPECT_GT(batcher.statistics().largest_batch, 7U);
  });
}

TEST_F(Stream, AnswersAskersAndTakesItemsFromGrains) {
  const kw::Silo silo(on_cpu(), watched());
  const kw::Batcher batcher = batcher_on(silo.bridge());
  const Scales scales(silo, batcher);
  const kw::Grains<fields::Relay> relays(silo);
  listen(scales);
  relays.tell(0, Sample{2, 1});
  scales.tell("told", Sample{9, 0});
  EXPECT_THROW(scales.ask("asked", Sample{3, 0}).get(), kw::KernelError);
  EXPECT_EQ(scales.ask("asked", Sample{0, 5}).get(), 100'005U);
  silo.flush();
  EXPECT_EQ(heard, (Results{{"asked", {100'005}}, {"relayed", {300'001}}}));
  EXPECT_EQ(failures.all().at(0).key, "told");
  EXPECT_TRUE(contains(silo.metrics(), R"(grain_events_total{grain="scale"} 2)"));
  batcher.close();
  EXPECT_THROWS(CancelledError, scales.ask("asked", Sample{}).get(), "is closed");
}

TEST_F(Stream, PushesBackWhileItemsWaitAndAStoreKeepsThem) {
  const kw::SiloOptions options{.store = kw::StoreOptions{.file = file, .checkpoint_interval = 1ms},
                                .max_queued = 3,
                                .when_full = kw::WhenFull::reject,
                                .stall_timeout = 20ms};
  {
    const kw::Silo silo(on_cpu(), options);
    const Scales scales(silo, batcher_on(silo.bridge()));
    const kw::Producer producer = silo.producer("source");
    const Faults faults("cpu:transient");
    for (std::uint16_t number = 1; number <= 3; ++number)
      scales.tell("a", Sample{0, number}, producer.number(number));
    EXPECT_THROW(silo.flush(), kw::DeviceError);
    EXPECT_THROW(scales.tell("a", Sample{}), kw::QueueFullError);
    EXPECT_TRUE(soon([&] { return producer.last_durable() == 3; }));
    EXPECT_THROW(silo.close(), kw::DeviceError);
  }
  const kw::Silo silo(on_cpu(), options);
  const Scales scales(silo, batcher_on(silo.bridge()));
  listen(scales);
  for (std::uint16_t number = 3; number <= 4; ++number)
    scales.tell("a", Sample{0, number}, silo.producer("source").number(number));
  silo.flush();
  EXPECT_EQ(heard, (Results{{"a", {100'001, 100'002, 100'003, 100'004}}}));
}

}  // namespace
}  // namespace silo_tests::stream
