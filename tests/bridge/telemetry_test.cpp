#include <atomic>
#include <latch>
#include <mutex>

#include "bridge/telemetry.hpp"
#include "bridge/telemetry/profile.hpp"
#include "support.hpp"

namespace {

using kw::detail::Telemetry;

std::size_t occurrences(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (std::size_t at = text.find(part); at != text.npos; at = text.find(part, at + 1)) ++count;
  return count;
}

void record_launch(Telemetry& telemetry, std::string_view kernel, std::chrono::nanoseconds latency = {}) {
  static const kw::Device cpu("cpu");
  kw::detail::LaunchMark mark = telemetry.begin(kernel);
  telemetry.end(mark, {kernel, cpu, mark.submitted + latency}, 1);
}

/// Two launches that succeed and one with a bad index.
void launch_well_and_badly(const kw::Bridge& bridge) {
  kw::Buffer<std::uint32_t> y(4);
  bridge.launch<steps::stir>(4, 1U, y).wait();
  bridge.launch<steps::stir>(4, 1U, y).wait();
  EXPECT_THROW(bridge.launch<steps::stir>(5, 1U, y).wait(), kw::KernelError);
}

kw::BridgeOptions with_telemetry(kw::TelemetryOptions telemetry) {
  kw::BridgeOptions options = chain_of({"cpu"});
  options.telemetry = std::move(telemetry);
  return options;
}

TEST(Telemetry, MetricsCountOutcomesUnlessTheyAreOff) {
  const kw::Bridge counting(with_telemetry({}));
  launch_well_and_badly(counting);
  const std::string text = counting.metrics();
  EXPECT_TRUE(contains(text, R"(stir",device="cpu:0",outcome="success"} 2)"));
  EXPECT_TRUE(contains(text, R"(stir",device="cpu:0",outcome="kernel_error"} 1)"));
  EXPECT_TRUE(contains(text, R"(kernway_breaker_state{device="cpu:0",state="closed"} 1)"));
  EXPECT_TRUE(contains(text, "kernway_device_free_memory_bytes{"));

  const kw::Bridge silent(with_telemetry({.enable_metrics = false}));
  launch_well_and_badly(silent);
  EXPECT_EQ(silent.metrics(), "");
}

TEST(Telemetry, ALatencyCountsInTheBucketThatItReaches) {
  Telemetry telemetry({});
  for (const long nanoseconds : {1000L, 1001L, 3000L, 99'000'000'000L}) {
    record_launch(telemetry, "k", std::chrono::nanoseconds(nanoseconds));
  }
  const std::string text = telemetry.metrics({});
  EXPECT_TRUE(contains(text, R"(le="1e-06"} 1)"));
  EXPECT_TRUE(contains(text, R"(le="3e-06"} 3)"));
  EXPECT_TRUE(contains(text, R"(le="30"} 3)"));
  EXPECT_TRUE(contains(text, R"(le="+Inf"} 4)"));
  EXPECT_TRUE(contains(text, R"(_sum{kernel="k",device="cpu:0"} 99.000005001)"));
}

TEST(Telemetry, AKernelsNameStaysText) {
  Telemetry telemetry({.enable_profiling = true});
  record_launch(telemetry, "f<'\"', '\\'>\n");
  EXPECT_TRUE(contains(telemetry.metrics({}), R"({kernel="f<'\"', '\\'>\n",)"));
  EXPECT_TRUE(contains(telemetry.profile(), R"("name":"f<'\"', '\\'>\n",)"));

  record_launch(telemetry, std::string(199, 'a') + "é");
  EXPECT_TRUE(contains(telemetry.metrics({}), "=\"" + std::string(199, 'a') + "\","));
}

TEST(Telemetry, LabelsAreBoundedAndNoLaunchIsLost) {
  Telemetry telemetry({});
  for (int i = 0; i < 400; ++i) record_launch(telemetry, "early " + std::to_string(i));
  in_threads(4, [&](unsigned /*thread*/) {
    for (int i = 0; i < 50; ++i) record_launch(telemetry, "shared " + std::to_string(i));
  });
  for (int i = 0; i < 1000; ++i) record_launch(telemetry, "late " + std::to_string(i));
  const std::string text = telemetry.metrics({});
  EXPECT_EQ(occurrences(text, R"(outcome="success")"), 501U);
  EXPECT_EQ(occurrences(text, "outcome=\"success\"} 4\n"), 50U);
  EXPECT_TRUE(contains(text, R"*({kernel="(other)",device="cpu:0",outcome="success"} 950)*"));
}

TEST(Telemetry, EachKernelOfAPatternGetsItsShareOfSpans) {
  for (const double rate : {0.0, 0.1, 0.5, 1.0}) {
    std::map<std::string, int> spans;
    Telemetry telemetry(with_telemetry(
        {.sampling_rate = rate, .span_sink = [&](const kw::TraceSpan& span) { ++spans[span.name]; }}));
    for (int i = 0; i < 4000; ++i) record_launch(telemetry, i % 2 == 0 ? "even" : "odd");
    const double slack = rate == 0 || rate == 1 ? 0 : 5;
    EXPECT_NEAR(spans["even"], 2000 * rate, slack);
    EXPECT_NEAR(spans["odd"], 2000 * rate, slack);
  }
}

TEST(Telemetry, ASpanHasItsCallersContextUnlessTracingIsOff) {
  for (const bool is_on : {true, false}) {
    std::mutex mutex;
    std::vector<kw::TraceSpan> spans;
    const auto before = std::chrono::system_clock::now();
    launch_well_and_badly(kw::Bridge(with_telemetry({
        .enable_tracing = is_on,
        .sampling_rate = 1,
        .span_sink =
            [&](const kw::TraceSpan& span) {
              const std::scoped_lock lock(mutex);
              spans.push_back(span);
            },
        .capture_context = [] { return std::this_thread::get_id(); },
    })));
    ASSERT_EQ(spans.size(), is_on ? 3U : 0U);
    if (!is_on) continue;
    EXPECT_EQ(std::any_cast<std::thread::id>(spans[0].parent), std::this_thread::get_id());
    EXPECT_LE(before, spans[0].start);
    EXPECT_LT(spans[0].start, spans[0].end);
    EXPECT_EQ(spans[0].attributes.at("kernway.device"), "cpu:0");
    EXPECT_EQ(spans[0].error, "");
    EXPECT_EQ(spans[2].attributes.at("kernway.outcome"), "kernel_error");
    EXPECT_TRUE(contains(spans[2].error, "y has 4 elements"));
  }
}

TEST(Telemetry, ASpanListsFailedAttempts) {
  kw::TraceSpan seen;
  Telemetry telemetry(
      with_telemetry({.sampling_rate = 1, .span_sink = [&](const kw::TraceSpan& span) { seen = span; }}));
  const kw::Device cpu("cpu");
  kw::detail::LaunchMark mark = telemetry.begin("k");
  telemetry.attempt_failed(mark,
                           {"k", cpu, mark.submitted, {}, std::make_exception_ptr(kw::Error("hiccup"))});
  telemetry.end(mark, {"k", cpu, mark.submitted}, 2);
  ASSERT_EQ(seen.failed_attempts.size(), 1U);
  EXPECT_EQ(seen.failed_attempts[0].error, "hiccup");
  EXPECT_EQ(seen.attributes.at("kernway.attempts"), "2");
}

TEST(Telemetry, HooksThatThrowHarmNothing) {
  std::atomic<int> calls = 0;
  const auto fail = [&](const auto&... /*told*/) -> std::any { throw ++calls; };
  const kw::Bridge bridge(
      with_telemetry({.sampling_rate = 1, .log_sink = fail, .span_sink = fail, .capture_context = fail}));
  launch_well_and_badly(bridge);
  EXPECT_EQ(calls, 3 + 3 + 1);
  EXPECT_TRUE(contains(bridge.metrics(), R"(outcome="success"} 2)"));
}

TEST(Telemetry, TheLibraryIsSilentWithoutASink) {
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  launch_well_and_badly(kw::Bridge(with_telemetry({})));
  const std::string diagnostics = testing::internal::GetCapturedStderr();
  EXPECT_EQ(testing::internal::GetCapturedStdout() + diagnostics, "");

  std::string log;
  launch_well_and_badly(kw::Bridge(with_telemetry(
      {.log_sink = [&](kw::LogLevel level, std::string_view text) { (log += to_string(level)) += text; }})));
  EXPECT_TRUE(contains(log, "errorkernel '"));
  EXPECT_TRUE(contains(log, "y has 4 elements"));
}

TEST(Telemetry, AProfileNeedsItsOption) {
  kw::BridgeOptions options = chain_of({"cpu"});
  EXPECT_ERROR(kw::Bridge(options).profile(), "enable_profiling");
  options.enable_profiling = true;
  const kw::Bridge bridge(options);
  launch_well_and_badly(bridge);
  EXPECT_EQ(occurrences(bridge.profile(), R"("ph":"X")"), 3U);
}

TEST(Telemetry, AProfileKeepsTheLatestAndItsSlicesDoNotOverlap) {
  using std::chrono::microseconds;
  kw::detail::Profile profile(3);
  const auto start = std::chrono::steady_clock::now();
  const auto end = start + microseconds(25);
  for (const char* name : {"dropped", "a", "b", "c"})
    profile.add({name, "gpu:0", end, "success", start, microseconds(10)});
  const std::string trace = profile.to_json();
  EXPECT_TRUE(contains(trace, R"("dropped":1)"));
  EXPECT_EQ(occurrences(trace, R"("ph":"X")"), 3U);
  // Two fit into the 25 microseconds, and the third needs a row of its own.
  EXPECT_EQ(occurrences(trace, R"("tid":1,"ts")"), 2U);
  EXPECT_EQ(occurrences(trace, R"("tid":2,"ts")"), 1U);
}

TEST(Telemetry, AScrapeDoesNotWaitForAStuckDevice) {
  Telemetry telemetry({});
  const MockDevice device;
  const kw::HealthSnapshot health{.devices = {{.device = device}}};
  const auto stuck = std::make_shared<std::latch>(1);
  device.intercept(Operation::sensors, [stuck] { stuck->wait(); });
  EXPECT_FALSE(contains(telemetry.metrics(health), "free_memory_bytes"));
  EXPECT_TRUE(contains(telemetry.metrics(health), "kernway_pool_idle_bytes{"));
  EXPECT_LE(device.calls(Operation::sensors), 1U);
  stuck->count_down();
  EXPECT_TRUE(contains(telemetry.metrics(health), "free_memory_bytes"));
}

TEST(Telemetry, AScrapeLeavesAClosedDeviceClosed) {
  const MockDevice device;
  device.reset({.reset_type = kw::ResetType::full, .force = true, .reinitialize = false});
  EXPECT_FALSE(contains(Telemetry({}).metrics({.devices = {{.device = device}}}), "free_memory_bytes"));
  EXPECT_ERROR(device.sensors(), "initialize");
  device.initialize();
}

TEST(Telemetry, HealthAsJson) {
  const kw::HealthSnapshot snapshot{.ready = true,
                                    .devices = {{kw::Device("cpu"),
                                                 kw::Health::unhealthy,
                                                 kw::BreakerState::half_open,
                                                 "it \"died\"\n\xff",
                                                 2,
                                                 {{"f<1>", kw::BreakerState::open, "no"}}}}};
  EXPECT_EQ(to_json(snapshot),
            R"({"ready":true,"degraded":false,"devices":[{"id":"cpu:0","provider":"cpu","isolated":false,)"
            R"("health":"unhealthy","breaker":"half_open","reason":"it \"died\"\n)"
            "\uFFFD"
            R"(","launches_in_flight":2,"kernels":[{"kernel":"f<1>","breaker":"open","reason":"no"}]}]})");
}

}  // namespace
