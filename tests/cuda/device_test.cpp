#include <unistd.h>

#include <cstdio>

#include "providers/cuda/context.hpp"
#include "support.hpp"

namespace cuda_tests {
namespace {

using test_driver::fail_call;

TEST_F(Cuda, DescribesACardWithoutOpeningIt) {
  const Description card = start().describe(1);
  EXPECT_EQ(test_driver::calls_of("cuDevicePrimaryCtxRetain"), 0U);
  EXPECT_EQ(card.defect, "");
  EXPECT_EQ(card.hardware_id, "0000:4b:00.0");
  EXPECT_TRUE(card.is_discrete);
  const kw::DeviceCapabilities& facts = card.capabilities;
  EXPECT_EQ(facts.device_type, kw::DeviceType::gpu);
  EXPECT_EQ(facts.compute_capability(), (kw::ComputeCapability{9, 0}));
  EXPECT_EQ(facts.max_compute_units, 132U);
  EXPECT_EQ(facts.warp_size, 32U);
  EXPECT_EQ(facts.max_work_group_size, 1024U);
  EXPECT_EQ(facts.max_work_item_sizes, (std::array<std::size_t, 3>{1024, 1024, 64}));
  EXPECT_EQ(facts.max_grid_dimensions, (std::array<std::size_t, 3>{0x7fffffff, 65535, 65535}));
  EXPECT_EQ(facts.global_memory_size, 16ULL << 30);
  EXPECT_EQ(facts.constant_memory_size, 65536U);
  EXPECT_EQ(facts.clock_frequency_mhz, 1980);
  EXPECT_NEAR(*facts.max_memory_bandwidth(), 3352, 1);
  EXPECT_EQ(facts.cache_configuration, kw::CacheConfiguration::prefer_none);
  EXPECT_EQ(facts.features.size(), 9U);
  EXPECT_EQ(facts.supported_data_types.size(), 8U);
  EXPECT_TRUE(facts.supports_peer_to_peer_access);
  EXPECT_EQ(facts.vendor_properties.at("driver_version"), "13.0");
  EXPECT_EQ(facts.vendor_properties.at("uuid"), "01112131-4151-6171-8191-a1b1c1d1e1f1");

  const kw::DeviceCapabilities lone = start({.devices = 1, .architecture = 75}).describe(0).capabilities;
  EXPECT_FALSE(lone.supports_peer_to_peer_access);
  EXPECT_TRUE(lone.supported_data_types.contains(kw::DataType::bfloat16));
}

TEST_F(Cuda, SaysWhyItCannotStart) {
  EXPECT_VERDICT(&start({.devices = 0}), "CUDA_ERROR_NO_DEVICE");
  EXPECT_VERDICT(&start({.version = 11080}), "lacks cuGraphAddKernelNode of CUDA 12.0");
  EXPECT_TRUE(mentions(start({.architecture = 61}).describe(0).defect, "compute capability is 6.1"));
  test_driver::restart();
  fail_call("cuInit", 803);
  EXPECT_VERDICT(cuda::make_provider()->device_count(), "libcuda and the kernel module differ");
}

TEST_F(Cuda, NeedsAnNvrtcThatTheDriverCanRun) {
  const Description card = start({.version = 12040}).describe(0);
  if (card.defect.empty()) {
    EXPECT_TRUE(mentions(card.capabilities.vendor_properties.at("nvrtc"), "libnvrtc.so.12"));
  } else {
    EXPECT_TRUE(
        mentions(card.defect, "driver (CUDA 12.4) have no compiler: NVRTC (libnvrtc.so) of CUDA 12 was not"));
  }
}

TEST_F(Cuda, ACardNewerThanNvrtcGetsPtx) {
  Rig rig(start({.architecture = 120}));
  const Binding values = rig.buffer({1});
  rig.launch(rig.dispatch("add", {1, 1, 1}, {rig.value(2), values}));
  EXPECT_EQ(rig.read(values), std::vector{3});
}

TEST_F(Cuda, ReadsTheSensorsOfTheRightCard) {
  Provider& provider = start();
  Rig first(provider, 0), second(provider, 1);
  const kw::DeviceSensors sensors = first.executor->sensors();
  EXPECT_EQ(sensors.temperature_celsius, 43);
  EXPECT_EQ(sensors.power_watts, 120.5);
  EXPECT_EQ(sensors.utilization, 0.25);
  EXPECT_EQ(sensors.clock_frequency_mhz, 1980);
  first.buffer(std::vector<int>(1024));
  EXPECT_EQ(first.executor->sensors().free_memory_bytes, *sensors.free_memory_bytes - 4096);
  EXPECT_EQ(second.executor->sensors().temperature_celsius, 71);
  EXPECT_EQ(second.executor->sensors().power_watts, std::nullopt);
}

TEST_F(Cuda, SharesTheProcessWithAnotherUserOfCuda) {
  Provider& provider = start();
  const cuda::Driver driver;
  const cuda::Context theirs(driver, 1);
  const cuda::Current current(theirs);
  const cuda::Owned<cuda::api::Address> their_memory = theirs.allocate(256);
  EXPECT_EQ(provider.describe(1).capabilities.cache_configuration, kw::CacheConfiguration::prefer_l1);
  for (const std::size_t index : {0, 1}) {
    Rig rig(provider, index);
    rig.queue->wait(rig.launch(rig.dispatch("add", {1, 1, 1}, {rig.value(2), rig.buffer({1})})));
    EXPECT_EQ(test_driver::current_device(), 1);
  }
  EXPECT_VERDICT(theirs.clear(their_memory.get(), 256), "no error");
}

TEST_F(Cuda, AForkedChildGetsANamedError) {
  Provider& provider = start();
  EXPECT_EXIT(
      {
        std::fputs(verdict_of([&] { return provider.open(0); }).c_str(), stderr);
        ::_exit(0);
      },
      ::testing::ExitedWithCode(0), "forked after its parent used it");
}

TEST_F(Cuda, RunningOutOfMemoryIsRecoverable) {
  Rig rig(start({.memory_bytes = 10 << 20}));
  EXPECT_VERDICT(rig.executor->allocate(11 << 20),
                 "out of memory: cuda:0 cannot allocate 11534336 bytes: CUDA_ERROR_OUT_OF_MEMORY");
  EXPECT_VERDICT(rig.launch(rig.dispatch("say", {1, 1, 1}, {rig.value(0)})), "out of memory");
  EXPECT_EQ(rig.read(rig.buffer({7})), std::vector{7});
}

TEST_F(Cuda, ARefusedLaunchHasItsClassAndLeavesTheDeviceWorking) {
  Rig rig(start());
  const Binding values = rig.buffer({0});
  const Dispatch add = rig.dispatch("add", {1, 1, 1}, {rig.value(1), values});
  for (const auto& [code, verdict] : std::initializer_list<std::pair<unsigned, const char*>>{
           {1, "kernel bug, not started: cuda:0 cannot launch kernel 'add': CUDA_ERROR_INVALID_VALUE"},
           {2, "out of memory"},
           {46, "transient, not started"},
           {209, "unsupported"},
           {222, "NVRTC is newer than the driver"},
           {701, "resource, not started"},
           {720, "resource, not started"}}) {
    fail_call("cuLaunchKernel", code);
    EXPECT_VERDICT(rig.launch(add), verdict);
    EXPECT_EQ(rig.queue->completed(), 1U);
  }
  rig.launch(add);
  EXPECT_EQ(rig.read(values), std::vector{1});
}

TEST_F(Cuda, AFailureAfterTheFirstPieceGoesToTheObserver) {
  Rig rig(start({.largest_grid_x = 1}));
  const Binding values = rig.buffer({0, 0});
  fail_call("cuLaunchKernel", 701, 1);
  rig.queue->wait(rig.launch(rig.dispatch("add", {2, 1, 1}, {rig.value(1), values}, {1, 1, 1})));
  EXPECT_TRUE(mentions(verdict_on(rig.watchers.back().outcome.error), "resource, may have written"));
  EXPECT_EQ(rig.read(values), (std::vector{1, 0}));
}

TEST_F(Cuda, AStickyErrorFailsEveryUnfinishedCommandOfItsDevice) {
  for (const unsigned code : {214, 226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911, 12345}) {
    SCOPED_TRACE(code);
    Provider& provider = start();
    Rig rig(provider), other(provider, 1);
    const std::unique_ptr<Queue> second = rig.executor->create_queue(true);
    const Dispatch add = rig.dispatch("add", {1, 1, 1}, {rig.value(1), rig.buffer({0})});
    rig.queue->wait(rig.launch(add));
    const std::size_t finished = rig.watchers.size();
    test_driver::fail_kernel(code, 1);
    for (int i = 0; i < 3; ++i) rig.launch(add);
    const Ticket elsewhere = second->launch(add, rig.watcher());

    rig.queue->wait(finished + 1);
    EXPECT_EQ(second->completed(), elsewhere);
    for (std::size_t i = 0; i < rig.watchers.size(); ++i) {
      EXPECT_EQ(rig.watchers[i].endings, 1);
      EXPECT_TRUE(mentions(verdict_on(rig.watchers[i].outcome.error),
                           i < finished ? "no error" : "device lost, may have written: cuda:0 is lost"));
    }
    EXPECT_VERDICT(rig.queue->launch(add, rig.watcher()), "device lost, not started");
    EXPECT_VERDICT(rig.executor->allocate(256), "device lost, not started");
    EXPECT_EQ(other.read(other.buffer({5})), std::vector{5});
  }
}

/// Whichever call fails, nothing hangs or leaks, and each command that was accepted ends once.
TEST_F(Cuda, SurvivesTheFailureOfAnyCall) {
  const auto exercise = [](Provider& provider) {
    Rig rig(provider, 0, true), far(provider, 1);
    const Binding values = rig.buffer({1, 2});
    rig.queue->wait(rig.queue->copy(*far.executor, far.buffer({3}).place, values.place, 4, rig.watcher()));
    rig.queue->wait(rig.launch(rig.dispatch("add", {3, 1, 1}, {rig.value(1), values})));
    rig.queue->wait(rig.launch(rig.dispatch("say", {1, 1, 1}, {rig.value(1)})));
    const auto recording =
        far.executor->record(std::vector{far.dispatch("add", {1, 1, 1}, {far.value(1), far.buffer({0})})});
    far.queue->wait(far.replay(*recording, 1));
    const std::vector result = rig.read(values);
    for (const Rig* each : {&rig, &far}) {
      for (const Watcher& watcher : each->watchers) {
        EXPECT_EQ(watcher.endings, 1);
        if (watcher.outcome.error) std::rethrow_exception(watcher.outcome.error);
      }
    }
    EXPECT_EQ(result, (std::vector{4, 3}));
  };
  for (const char* function :
       {"cuDevicePrimaryCtxRetain", "cuMemAlloc", "cuMemHostAlloc", "cuMemHostGetDevicePointer",
        "cuMemcpyHtoDAsync", "cuMemcpyDtoHAsync", "cuMemcpyPeerAsync", "cuModuleLoadData",
        "cuModuleGetFunction", "cuLaunchKernel", "cuStreamCreate", "cuEventCreate", "cuEventRecord",
        "cuEventQuery", "cuEventElapsedTime", "cuGraphCreate", "cuGraphAddKernelNode",
        "cuGraphInstantiateWithFlags", "cuGraphLaunch"}) {
    for (unsigned skipped = 0;; ++skipped) {
      SCOPED_TRACE(std::string(function) + " after " + std::to_string(skipped));
      Provider& provider = start();
      fail_call(function, 304, skipped);
      const std::string verdict = verdict_of([&] { exercise(provider); });
      // A device that is lost for lack of events still has work queued when its memory goes.
      const std::string violations = test_driver::take_violations();
      EXPECT_TRUE(violations.empty() || verdict.starts_with("device lost")) << violations;
      ASSERT_EQ(test_driver::live_objects(), 0U);
      if (test_driver::calls_of(function) <= skipped) break;
      EXPECT_TRUE(mentions(verdict, "CUDA_ERROR_OPERATING_SYSTEM"));
    }
  }
}

}  // namespace
}  // namespace cuda_tests
