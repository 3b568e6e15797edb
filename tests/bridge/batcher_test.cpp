#include <random>

#include "batching_support.hpp"

namespace {

namespace slot = kw::slot;
using namespace std::chrono_literals;

/// A batch then leaves only when it is full or the batcher closes.
constexpr kw::BatcherOptions patient{.max_delay = std::chrono::nanoseconds::max()};

kw::Bridge batching_bridge(std::int64_t batch_size = 1024, std::string provider = "cpu") {
  kw::BridgeOptions options = chain_of({std::move(provider)});
  options.batch_size = batch_size;
  return kw::Bridge(options);
}

Values squared(Values values) {
  for (std::uint32_t& value : values) value *= value;
  return values;
}

auto scorer_on(const kw::Bridge& bridge, const kw::BatcherOptions& options) {
  return kw::make_batcher<served::score>(bridge, options, slot::input, slot::offsets,
                                         kw::Buffer{squared(ascending(100))}, slot::output);
}

std::uint32_t score_of(const Values& features) {
  return std::inner_product(features.begin(), features.end(), features.begin(), 0U);
}

TEST(Batcher, MergesAtMostBatchSizeRequests) {
  const auto batcher = kw::make_batcher<served::square>(batching_bridge(5), patient, slot::input);
  std::vector<kw::Reply<std::uint32_t>> replies;
  replies.reserve(20);
  for (std::uint32_t i = 0; i < 20; ++i) replies.push_back(batcher.submit(ascending(i % 4, i)));
  batcher.close();
  for (std::uint32_t i = 0; i < 20; ++i) EXPECT_EQ(replies[i].get(), squared(ascending(i % 4, i)));
  EXPECT_EQ(batcher.statistics().launches, 4U);
  EXPECT_EQ(batcher.statistics().largest_batch, 5U);
  EXPECT_EQ(replies[1].report().provider, "cpu");
  EXPECT_EQ(replies[1].report().attempts, 1U);
}

TEST(Batcher, CancellationDoesNotWedgeIt) {
  const auto batcher = kw::make_batcher<served::square>(batching_bridge(4), patient, slot::input);
  const std::vector replies{batcher.submit(Values{2}), batcher.submit(Values{3}), batcher.submit(Values{4})};
  EXPECT_TRUE(replies[1].cancel());
  EXPECT_FALSE(replies[1].cancel());
  const auto later = batcher.submit(Values{5});
  EXPECT_EQ(batcher.submit(Values{6}).value(), 36U);
  EXPECT_EQ(replies[0].value(), 4U);
  EXPECT_THROW(static_cast<void>(replies[1].get()), kw::CancelledError);
  EXPECT_EQ(replies[2].value(), 16U);
  EXPECT_EQ(later.value(), 25U);
  EXPECT_FALSE(later.cancel());
}

TEST(Batcher, NoBatchKeepsTheShapeOfAnEarlierOne) {
  const auto batcher = kw::make_batcher<served::square>(
      batching_bridge(7), {.max_delay = 1h, .max_batch_elements = 7}, slot::input);
  std::uint32_t next = 1;
  for (const std::size_t requests : {7, 1, 7}) {
    // One that is too long for a batch leaves alone.
    const std::size_t length = requests == 1 ? 5000 : 1;
    std::vector<kw::Reply<std::uint32_t>> replies;
    while (replies.size() < requests)
      replies.push_back(batcher.submit(ascending(length, next + replies.size())));
    for (const auto& reply : replies) EXPECT_EQ(reply.get(), squared(ascending(length, next++)));
  }
  EXPECT_EQ(batcher.statistics().launches, 3U);
}

TEST(Batcher, ALoneRequestLeavesAfterTheDelay) {
  const auto batcher = scorer_on(batching_bridge(), {.max_delay = 1ms});
  EXPECT_EQ(batcher.submit(Values{3, 4}).value(), 25U);
  EXPECT_EQ(batcher.submit({}).value(), 0U);
}

TEST(Batcher, ABadRequestFailsAloneWithItsOwnError) {
  const auto batcher = kw::make_batcher<served::look_up>(batching_bridge(), patient, slot::input,
                                                         kw::Buffer<float>(20, 1.5F), 2, slot::output);
  const std::vector replies{batcher.submit(Values{1, 2}), batcher.submit({}), batcher.submit(Values{1, 77}),
                            batcher.submit(Values{13}), batcher.submit(Values{19})};
  batcher.close();
  EXPECT_EQ(replies[0].get(), std::vector({3.0F, 3.0F}));
  EXPECT_TRUE(replies[1].get().empty());
  EXPECT_ERROR(replies[2].get(), "read table[77], but table has 20 elements (item 1)");
  EXPECT_ERROR(replies[3].get(), "keys[i] != 13");
  EXPECT_EQ(replies[4].value(), 3.0F);
  EXPECT_ERROR(replies[0].value(), "this has 2; use get()");
}

TEST(Batcher, ManyBadRequestsCostAboutALaunchEach) {
  for (const std::uint32_t period : {1, 2, 17, 256}) {
    const auto batcher = scorer_on(batching_bridge(256), patient);
    std::vector<kw::Reply<std::uint32_t>> replies;
    replies.reserve(256);
    for (std::uint32_t i = 0; i < 256; ++i)
      replies.push_back(batcher.submit(Values{i % period ? 7 : 100 + i}));
    for (std::uint32_t i = 0; i < 256; ++i) {
      if (i % period != 0) {
        EXPECT_EQ(replies[i].value(), 49U);
      } else {
        EXPECT_ERROR(replies[i].get(), "weights[" + std::to_string(100 + i) + "]");
      }
    }
    EXPECT_LE(batcher.statistics().launches, std::min(256 / period * 5, 384U) + 24) << period;
  }
}

TEST(Batcher, AnEndlessRequestFailsAloneAndOpensNoBreaker) {
  kw::BridgeOptions options = chain_of({"cpu"});
  options.launch_timeout = 1s;
  options.probe_interval = 10s;
  const auto batcher = kw::make_batcher<served::wait_for_nonzero>(kw::Bridge(options), patient, slot::input);
  std::vector<kw::Reply<std::uint32_t>> replies;
  while (replies.size() < 32) replies.push_back(batcher.submit(ascending(1, replies.size())));
  batcher.close();
  EXPECT_THROW(static_cast<void>(replies[0].get()), kw::TimeoutError);
  for (std::uint32_t i = 1; i < 32; ++i) EXPECT_EQ(replies[i].value(), i + 1);
}

TEST(Batcher, ALaunchEndsWhenAllOfItsRequestsAreCancelled) {
  const auto batcher = kw::make_batcher<served::wait_for_nonzero>(batching_bridge(2), patient, slot::input);
  const std::vector endless{batcher.submit(Values{0}), batcher.submit(Values{0})};
  await([&] { return batcher.statistics().launches == 1; });
  for (const auto& reply : endless) EXPECT_TRUE(reply.cancel());
  const auto later = batcher.submit(Values{4});
  batcher.close();
  EXPECT_EQ(later.value(), 5U);
  EXPECT_EQ(batcher.statistics().launches, 2U);
}

TEST(Batcher, ARequestCannotReachItsNeighbours) {
  const kw::Bridge bridge = batching_bridge();
  const auto checked =
      kw::make_batcher<served::pick>(bridge, patient, slot::input, slot::offsets, slot::output);
  const std::vector replies{checked.submit(Values{1, 5}), checked.submit(Values{2, 6}), checked.submit({}),
                            checked.submit(Values{0})};
  checked.close();
  EXPECT_EQ(replies[0].value(), 5006U);
  EXPECT_THROW(static_cast<void>(replies[1].get()), kw::KernelError);
  EXPECT_THROW(static_cast<void>(replies[2].get()), kw::KernelError);
  EXPECT_EQ(replies[3].value(), 0U);

  const auto reply_under = [&](kw::WhenUnproven policy) {
    const auto batcher = kw::make_batcher<served::pick_anywhere>(
        bridge, {.max_delay = 1h, .when_unproven = policy}, slot::input, slot::offsets, slot::output);
    return std::vector{batcher.submit(Values{2, 6}), batcher.submit(Values{0})}[0];
  };
  EXPECT_ERROR(reply_under(kw::WhenUnproven::refuse), "may reach an element of 'values' that is not");
  EXPECT_ERROR(reply_under(kw::WhenUnproven::run_alone).get(), "read values[2], but values has 2 elements");
  EXPECT_EQ(reply_under(kw::WhenUnproven::merge).value(), 0U);
}

TEST(Batcher, MergesOnlyKernelsThatKeepRequestsApart) {
  const kw::Bridge bridge = batching_bridge();
  const auto sums = kw::make_batcher<served::sum_from_the_end>(bridge, patient, slot::input, slot::offsets,
                                                               slot::output_per_element);
  const std::vector replies{sums.submit(Values{1, 2, 3}), sums.submit(Values{10, 20})};
  sums.close();
  EXPECT_EQ(replies[0].get(), (Values{6, 5, 3}));
  EXPECT_EQ(replies[1].get(), (Values{30, 20}));
  const auto clamped =
      kw::make_batcher<served::clamped>(bridge, {}, slot::input, slot::offsets, slot::output);
  EXPECT_EQ(clamped.submit(Values{9, 4}).value(), 4U);

  const auto steps =
      kw::make_batcher<served::sum_steps>(bridge, patient, slot::input, slot::offsets, slot::output);
  const std::vector rises{steps.submit(Values{1, 2, 7}), steps.submit(Values{10, 20})};
  steps.close();
  EXPECT_EQ(rises[0].get(), Values{6});
  EXPECT_EQ(rises[1].get(), Values{10});

  EXPECT_ERROR(kw::make_batcher<served::sum_steps_back>(bridge, {}, slot::input, slot::offsets, slot::output),
               "depends on");
  EXPECT_ERROR(kw::make_batcher<served::last>(bridge, {}, slot::input, slot::offsets, slot::output),
               "'values'");
  EXPECT_ERROR(kw::make_batcher<served::one_too_many>(bridge, {}, slot::input, slot::offsets, slot::output),
               "'values'");
  EXPECT_ERROR(kw::make_batcher<served::first_four>(bridge, {}, slot::input, slot::offsets, slot::output),
               "'values'");
  EXPECT_ERROR(kw::make_batcher<served::first_again>(bridge, {}, slot::input, slot::offsets, slot::output),
               "'values'");
  EXPECT_ERROR(kw::make_batcher<streamed::number>(bridge, {}, 0, slot::input), "stores a value that depends");
  EXPECT_ERROR(kw::make_batcher<streamed::add_sizes>(bridge, {}, slot::input), "stores a value that depends");
  EXPECT_ERROR(kw::make_batcher<streamed::guarded>(bridge, {}, 5, slot::input), "tests a condition");
  EXPECT_ERROR(kw::make_batcher<streamed::sum_groups>(bridge, {}, slot::input, slot::output), "uses groups");
  EXPECT_ERROR(kw::make_batcher<steps::exchange>(bridge, {}, slot::input, kw::Buffer<std::uint32_t>(4)),
               "writes to 'b', which all requests share");
}

TEST(Batcher, RefusesBadOptionsAndArguments) {
  const kw::Bridge bridge = batching_bridge();
  EXPECT_ERROR(scorer_on(bridge, {.max_delay = -1ns}), "max_delay");
  EXPECT_ERROR(scorer_on(bridge, {.max_queued = 0}), "max_queued");
  EXPECT_ERROR(scorer_on(bridge, {.max_batch_elements = 0}), "max_batch_elements");

  using Typed = kw::Batcher<std::uint32_t>;
  const kw::Kernel mix =
      kw::detail::SlotsOf<steps::mix, decltype(slot::input), decltype(slot::output)>::open_call({}, {})
          .kernel;
  const kw::Buffer<std::uint32_t> shared(4);
  EXPECT_EQ(Typed(bridge, mix, {}, slot::input, slot::output).submit(Values{4, 5}).get(), (Values{5, 6}));
  EXPECT_ERROR(kw::Batcher<float>(bridge, mix, {}, slot::input, slot::output),
               "argument 1 ('x') must be a buffer");
  EXPECT_ERROR(Typed(bridge, mix, {}, slot::input), "it has 2 parameters");
  EXPECT_ERROR(Typed(bridge, mix, {}, shared, slot::output), "need one kw::slot::input");
  EXPECT_ERROR(Typed(bridge, mix, {}, slot::output, slot::input), "never writes to 'x'");
}

TEST(Batcher, DeadlinesAndTheQueuesBoundHoldWhileTheDeviceIsStuck) {
  for (const kw::WhenFull when_full : {kw::WhenFull::reject, kw::WhenFull::block}) {
    const MockDevice device;
    const Gate gate;
    device.intercept(Operation::prepare, [gate] { gate.pass(); });
    const auto batcher = kw::make_batcher<served::square>(
        bridge_over({device}), {.max_delay = 0s, .max_queued = 2, .when_full = when_full}, slot::input);
    const auto running = batcher.submit(Values{2});
    gate.wait_for_arrival();
    EXPECT_THROW(static_cast<void>(batcher.submit(Values{3}, 1ms).get()), kw::TimeoutError);
    const std::vector queued{batcher.submit(Values{4}), batcher.submit(Values{5})};
    EXPECT_ERROR(batcher.submit(Values{6}, when_full == kw::WhenFull::block ? 2ms : 1h).get(),
                 when_full == kw::WhenFull::block ? "deadline" : "max_queued");
    EXPECT_TRUE(queued[0].cancel());
    const auto in_its_place = batcher.submit(Values{7});
    EXPECT_FALSE(running.ready());
    EXPECT_TRUE(running.cancel());
    gate.open();
    EXPECT_EQ(queued[1].value(), 25U);
    EXPECT_EQ(in_its_place.value(), 49U);
    EXPECT_THROW(static_cast<void>(running.get()), kw::CancelledError);
  }
}

TEST(Batcher, SharedArgumentsStayOnTheDeviceAndItsMemoryStaysFlat) {
  const MockDevice device;
  const auto batcher =
      kw::make_batcher<served::score>(bridge_over({device}), {.max_delay = 0s}, slot::input, slot::offsets,
                                      kw::Buffer{ascending(1 << 18)}, slot::output);
  for (std::uint32_t length = 600; length < 700; ++length)
    EXPECT_EQ(batcher.submit(Values(length, 2)).value(), 2 * length);
  EXPECT_LT(device.memory_statistics().bytes_uploaded, 2U << 20U);
  EXPECT_LT(device.memory_statistics().allocations, 12U);
}

TEST(Batcher, DestructionServesWhatIsQueued) {
  std::optional batcher = scorer_on(batching_bridge(), patient);
  const auto reply = batcher->submit(Values{6});
  batcher.reset();
  EXPECT_TRUE(reply.ready());
  EXPECT_EQ(reply.value(), 36U);

  const auto closed = scorer_on(batching_bridge(), {});
  closed.close();
  EXPECT_ERROR(closed.submit(Values{1}).get(), "is closed");
}

TEST(Batcher, DestructionDoesNotWaitForALaunchThatNobodyAwaits) {
  const MockDevice device;
  const Gate gate;
  device.intercept(Operation::prepare, [gate] { gate.pass(); });
  const kw::Bridge bridge = bridge_over({device});
  std::optional batcher = kw::make_batcher<served::square>(bridge, {}, slot::input);
  const auto running = batcher->submit(Values{2});
  gate.wait_for_arrival();
  const auto queued = batcher->submit(Values{3}, 20ms);
  running.cancel();
  batcher.reset();
  EXPECT_THROW(static_cast<void>(queued.get()), kw::TimeoutError);
  gate.open();
  await([&] { return kw::detail::Access::state(bridge).use_count() == 1; });
}

void serve_random_requests(const std::string& provider) {
  const FaultPlan faults(provider + ":partial:2-3," + provider + ":transient:9," + provider + ":partial:20");
  const auto batcher = scorer_on(batching_bridge(32, provider), {.max_queued = 64});
  in_threads(4, [&](unsigned thread) {
    std::mt19937 random(thread);
    std::vector<std::pair<Values, kw::Reply<std::uint32_t>>> calls;
    for (int i = 0; i < 300; ++i) {
      Values features(random() % 9);
      for (std::uint32_t& feature : features) feature = random() % 101;
      calls.emplace_back(features, batcher.submit(features));
      if (random() % 10 == 0 && calls.back().second.cancel()) calls.pop_back();
    }
    for (const auto& [features, reply] : calls) {
      if (std::ranges::count(features, 100U) != 0) {
        EXPECT_ERROR(reply.get(), "weights[100]");
      } else {
        EXPECT_EQ(reply.value(), score_of(features));
      }
    }
  });
  const kw::BatcherStatistics counts = batcher.statistics();
  EXPECT_EQ(counts.succeeded + counts.failed + counts.cancelled, 1200U);
  EXPECT_EQ(kw::injected_fault_count(), 4U);
}

TEST(Batcher, EveryCallerGetsOneRightOutcomeThroughFaults) { serve_random_requests("cpu"); }
TEST(DriversBatcher, EveryCallerGetsOneRightOutcomeThroughFaults) { serve_random_requests("opencl"); }

}  // namespace
