// The provider on a real driver: PoCL with two devices, or Oclgrind.
#include <numeric>
#include <thread>

#include "kernels.hpp"
#include "rig.hpp"

namespace opencl_test {
namespace {

constexpr int one = 1;

TEST(Device, DescribesWhatItsDriverAnswers) {
  const Rig rig;
  cl_platform_id platform = nullptr;
  cl_device_id id = nullptr;
  real().clGetPlatformIDs(1, &platform, nullptr);
  real().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &id, nullptr);
  const auto answer = [&](cl_device_info what) {
    std::uint64_t value = 0;
    real().clGetDeviceInfo(id, what, sizeof value, &value, nullptr);
    return value;
  };
  const kw::DeviceCapabilities& facts = rig.description.capabilities;
  EXPECT_EQ(facts.device_type, kw::DeviceType::cpu);
  EXPECT_EQ(facts.max_compute_units, answer(CL_DEVICE_MAX_COMPUTE_UNITS));
  EXPECT_EQ(facts.max_work_group_size, answer(CL_DEVICE_MAX_WORK_GROUP_SIZE));
  EXPECT_EQ(facts.max_work_item_dimensions, 3U);
  EXPECT_EQ(facts.global_memory_size, answer(CL_DEVICE_GLOBAL_MEM_SIZE));
  EXPECT_EQ(facts.local_memory_size, answer(CL_DEVICE_LOCAL_MEM_SIZE));
  EXPECT_EQ(facts.constant_memory_size, answer(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE));
  EXPECT_EQ(facts.max_memory_allocation_size, answer(CL_DEVICE_MAX_MEM_ALLOC_SIZE));
  EXPECT_EQ(facts.clock_frequency_mhz.value_or(0), answer(CL_DEVICE_MAX_CLOCK_FREQUENCY));
  EXPECT_EQ(facts.timer_resolution_nanos, answer(CL_DEVICE_PROFILING_TIMER_RESOLUTION));
  EXPECT_TRUE(facts.supports_double_precision());
  EXPECT_FALSE(facts.compute_capability() || facts.max_memory_bandwidth());
  EXPECT_FALSE(rig.description.is_discrete);
}

TEST(Device, MovesBytesAtAnyOffset) {
  Rig rig;
  std::vector<char> expected(300);
  std::iota(expected.begin(), expected.end(), 1);
  const Binding data = rig.buffer(expected);
  const Memory block = data.place.memory;
  Witness witness;
  rig.queue->clear({block, 3}, 7, witness);
  rig.queue->clear({block, 32}, 48, witness);
  rig.queue->copy(*rig.executor, {block, 1}, {block, 201}, 99, witness);
  std::fill_n(expected.begin() + 3, 7, 0);
  std::fill_n(expected.begin() + 32, 48, 0);
  std::copy_n(expected.begin() + 1, 99, expected.begin() + 201);
  EXPECT_EQ(rig.read<char>(data), expected);
}

TEST(Device, RunsExactlyTheItemsOnAView) {
  Rig rig;
  const Binding data = rig.buffer<int>({1, 2, 3, 4, 5});
  rig.run("add", row(2), {value_of(10), {{data.place.memory, 8}, 3}});
  rig.run("add", row(0), {value_of(10), {}});
  EXPECT_EQ(rig.read(data), (std::vector{1, 2, 13, 14, 5}));
}

TEST(Device, TimesLaunchesOnlyOnATimedQueue) {
  Rig rig;
  const Binding data = rig.buffer(std::vector<int>(2000));
  const auto start = std::chrono::steady_clock::now();
  const std::chrono::nanoseconds duration =
      rig.run("add", row(2000), {value_of(one), data}).outcome->duration;
  EXPECT_GT(duration.count(), 0);
  EXPECT_LT(duration, std::chrono::steady_clock::now() - start);

  const std::unique_ptr<Queue> untimed = rig.executor->create_queue(false);
  const Witness& witness = rig.start("add", row(2000), {value_of(one), data}, untimed.get());
  while (untimed->completed() < witness.ticket) std::this_thread::yield();
  EXPECT_EQ(witness.outcome->duration.count(), 0);
}

TEST(Device, GivesEachOfManyLaunchesItsOwnReport) {
  Rig rig;
  const Binding data = rig.buffer(std::vector<int>(8));
  const auto is_bad = [](std::size_t launch) { return launch % 7 == 0; };
  std::vector<const Witness*> launches;
  // More than twice the reports that a queue has.
  while (launches.size() < (rig.is_simulated() ? 40U : 2200U)) {
    const Binding part{data.place, is_bad(launches.size()) ? launches.size() % 8 : 8};
    launches.push_back(&rig.start("add", row(8), {value_of(one), part}));
  }
  rig.queue->wait(launches.back()->ticket);
  for (std::size_t launch = 0; launch < launches.size(); ++launch) {
    const std::optional<Fault>& fault = launches[launch]->outcome->fault;
    ASSERT_EQ(fault.has_value(), is_bad(launch)) << launch;
    if (!fault) continue;
    EXPECT_EQ(fault->count, launch % 8);
    EXPECT_EQ(fault->item, (Size3{launch % 8, 0, 0}));
  }
}

TEST(Device, KeepsThePrintsOfQueuedLaunchesApart) {
  Rig rig;
  const std::array times{3, 3000, 0, 2};
  std::vector<const Witness*> launches;
  launches.reserve(times.size());
  for (const int& each : times) launches.push_back(&rig.start("say", row(1), {value_of(each)}));
  rig.queue->wait(launches.back()->ticket);
  for (std::size_t launch = 0; launch < times.size(); ++launch) {
    std::vector<std::uint64_t> expected(times.at(launch));
    std::iota(expected.begin(), expected.end(), 0);
    EXPECT_EQ(launches[launch]->printed, expected);
  }
}

TEST(Device, SaysHowManyPrintsItDropped) {
  Rig rig;
  const int times = rig.is_simulated() ? 33000 : 1100000;
  ::testing::internal::CaptureStderr();
  const std::size_t printed = rig.run("say", row(1), {value_of(times)}).printed.size();
  const std::string warning = ::testing::internal::GetCapturedStderr();
  EXPECT_GT(printed, 30000U);
  EXPECT_NE(warning.find(std::to_string(times - printed) + " printf calls of kernel 'say' were dropped"),
            std::string::npos)
      << warning;
}

TEST(Device, PassesEachLaunchItsOwnLargeStruct) {
  Rig rig;
  const Binding data = rig.buffer(std::vector<int>(1000));
  std::array<Weights, 3> weights{};
  for (int launch = 0; launch < 3; ++launch) {
    std::iota(weights.at(launch).values.begin(), weights.at(launch).values.end(), 1000 * launch);
    rig.start("weigh", row(1000), {value_of(weights.at(launch)), data});
  }
  const std::vector<int> sums = rig.read(data);
  for (int i = 0; i < 1000; ++i) ASSERT_EQ(sums[i], 3000 + 3 * i);
}

TEST(Device, OrdersOneQueueBehindAnother) {
  Rig rig;
  const std::unique_ptr<Queue> other = rig.executor->create_queue(false);
  const Binding data = rig.buffer(std::vector<int>(500));
  const Witness* last = nullptr;
  for (int launch = 0; launch < 10; ++launch)
    last = &rig.start("add", row(500), {value_of(one), data}, other.get());
  rig.queue->follow(*other, last->ticket);
  EXPECT_EQ(rig.read(data), std::vector<int>(500, 10));
  EXPECT_TRUE(last->outcome) << "the earlier command's observer must hear first";
}

TEST(Device, LetsThreadsShareAKernel) {
  Rig rig;
  constexpr int launches = 20;
  const std::array amounts{1, 2, 3, 4};
  std::vector<Binding> buffers;
  while (buffers.size() < amounts.size()) buffers.push_back(rig.buffer<int>({0}));
  const auto work = [&](std::size_t thread) {
    const std::unique_ptr<Queue> queue = rig.executor->create_queue(false);
    const std::array arguments{value_of(amounts.at(thread)), buffers[thread]};
    Dispatch dispatch = rig.dispatch_of("add");
    rig.executor->prepare(dispatch);
    dispatch.arguments = arguments;
    Witness witness;
    for (int launch = 0; launch < launches; ++launch) queue->launch(dispatch, witness);
    const std::jthread second_waiter([&] { queue->wait(launches / 2); });
    queue->wait(launches);
  };
  std::vector<std::jthread> threads;
  while (threads.size() < amounts.size()) threads.emplace_back(work, threads.size());
  threads.clear();
  for (std::size_t i = 0; i < amounts.size(); ++i)
    EXPECT_EQ(rig.read(buffers[i])[0], launches * amounts.at(i));
}

TEST(Device, OffersAllOfItsSharedMemoryAndNoMore) {
  Rig rig;
  const std::uint64_t room = rig.executor->limits().shared_bytes;
  const Binding data = rig.buffer<int>({41, 1});
  rig.run("use_last_shared_byte", {.group = {1, 1, 1}, .shared_bytes = room}, {data});
  EXPECT_EQ(rig.read(data)[0], 42);
  EXPECT_THROWS(kw::UnsupportedError,
                rig.prepare("use_last_shared_byte", {.group = {1, 1, 1}, .shared_bytes = room + 1}),
                "dynamic shared memory");
  // PoCL offers as much as the processor's second cache holds.
  if (room >= 800'000) return;
  EXPECT_THROWS(kw::UnsupportedError, rig.prepare("share_much"),
                "'share_much': it needs 800000 bytes of KW_SHARED");
}

TEST(Device, RefusesMoreMemoryThanItHas) {
  Rig rig;
  const kw::DeviceCapabilities& facts = rig.description.capabilities;
  EXPECT_THROWS(kw::OutOfMemoryError, rig.executor->allocate(facts.max_memory_allocation_size + 256),
                "its largest buffer");
  EXPECT_TRUE(rig.works());
}

TEST(Pocl, RunsOnASecondDevice) {
  Rig first;
  ASSERT_EQ(first.device_count, 2U) << "set POCL_DEVICES to 'pthread pthread'";
  Rig second(real(), 1);
  EXPECT_FALSE(first.executor->reaches(*second.executor));
  EXPECT_TRUE(first.works());
  EXPECT_TRUE(second.works());
}

TEST(Pocl, CompilesAheadWithoutRunningAnItem) {
  Rig rig;
  for (const std::size_t items : {8, 1 << 20}) {
    std::vector<int> numbers(items);
    std::iota(numbers.begin(), numbers.end(), 0);
    const Binding data = rig.buffer(numbers);
    rig.run("reverse_groups", row(items, 4), {data});
    for (int& number : numbers) number ^= 3;
    EXPECT_TRUE(rig.read(data) == numbers);
  }
}

TEST(Pocl, FitsTheLargestLocalArraysOnItsStacks) {
  Rig rig;
  const Binding data = rig.buffer(std::vector<int>(300, 5));
  rig.run("hoard", row(300), {data});
  EXPECT_EQ(rig.read(data), std::vector<int>(300, 30));
  rig.run("hoard_in_groups", row(300, 256), {data});
  EXPECT_EQ(rig.read(data).back(), 180 + 299 % 256);
  EXPECT_THROWS(kw::UnsupportedError, rig.prepare("hoard_in_groups", row(1024, 1024)), "stack has room for");
}

TEST(Pocl, RunsMoreThanFourBillionItems) {
  Rig rig;
  constexpr std::uint64_t step = std::uint64_t{1} << 30U;
  const Binding marks = rig.buffer(std::vector<std::uint64_t>(4, 1));
  const Witness& witness = rig.run("mark_every", row(4 * step + 1, 4096), {value_of(step / 4096), marks});
  EXPECT_EQ(rig.read<std::uint64_t>(marks), (std::vector<std::uint64_t>{0, step, 2 * step, 3 * step}));
  ASSERT_TRUE(witness.outcome->fault);
  EXPECT_EQ(witness.outcome->fault->item[0], 4 * step);
}

}  // namespace
}  // namespace opencl_test
