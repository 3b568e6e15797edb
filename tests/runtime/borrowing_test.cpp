// Buffers over the caller's memory, and cancelling: what the Python package builds on.
#include <array>

#include "runtime/borrowing.hpp"
#include "runtime/interruption.hpp"
#include "support.hpp"

namespace {

using kw::detail::embedded_kernel;

using Buffer = DeviceTest;
using CpuBuffer = CpuTest;
using CpuCancel = CpuTest;

template <class T>
kw::providers::Memory address_in(std::vector<T>& values) {
  return reinterpret_cast<std::uintptr_t>(values.data());
}

template <class T>
kw::UntypedBuffer lent(std::vector<T>& values) {
  return kw::detail::borrow({.memory = address_in(values)}, values.size() * sizeof(T), alignof(T));
}

TEST_F(Buffer, BorrowedMemoryGetsItsWritesAndIsThenLeftAlone) {
  std::vector<unsigned> values{1, 2, 3, 4, 5};
  kw::UntypedBuffer whole = lent(values);
  std::array written{whole.view(sizeof(unsigned), 3 * sizeof(unsigned))};
  for (const kw::Device& each : {cpu, device, cpu, device})
    each.launch(embedded_kernel<multiply_add>(), 3, 10U, 1U, written[0]);
  const kw::UntypedBuffer kept = whole;

  const kw::detail::Restitution outcome = kw::detail::give_back(whole, written);
  EXPECT_FALSE(outcome.error || outcome.is_haunted);
  EXPECT_EQ(values, (std::vector<unsigned>{1, 21111, 31111, 41111, 5}));

  std::vector<unsigned>().swap(values);
  device.launch(embedded_kernel<multiply_add>(), 5, 10U, 7U, whole);
  std::array<unsigned, 5> later{};
  kept.read(std::as_writable_bytes(std::span(later)));
  EXPECT_EQ(later, (std::array<unsigned, 5>{7, 7, 7, 7, 7}));
}

TEST_F(Buffer, ABorrowedInputMayGoOnceItIsGivenBack) {
  std::vector<int> values(5000, 3);
  kw::Buffer<int> out(values.size());
  const kw::UntypedBuffer in = lent(values);
  device.launch(embedded_kernel<copy>(), out.size(), in, out);
  EXPECT_FALSE(kw::detail::give_back(in, {}).error);
  std::vector<int>().swap(values);
  EXPECT_EQ(out.read(), std::vector<int>(5000, 3));
}

TEST_F(Buffer, GivingBackTellsOfAFailedLaunch) {
  std::vector<unsigned> values(4);
  std::array written{lent(values)};
  device.launch(embedded_kernel<multiply_add>(), 5, 1U, 1U, written[0]);
  const std::exception_ptr error = kw::detail::give_back(written[0], written).error;
  ASSERT_TRUE(error);
  EXPECT_THROW(std::rethrow_exception(error), kw::KernelError);
}

TEST_F(CpuBuffer, BareArraysHaveTheirBoundsChecked) {
  std::vector<int> values(6);
  const auto fill_four = [&](int value, std::size_t items) {
    const std::array<kw::Argument, 2> arguments{value, nullptr};
    const kw::detail::BareArray array{1, address_in(values), 4 * sizeof(int)};
    kw::detail::launch_on_bare_arrays(cpu.default_queue(), embedded_kernel<fill>(), {.items = items},
                                      arguments, {&array, 1})
        .wait();
  };
  fill_four(9, 4);
  EXPECT_THROW(fill_four(9, 5), kw::KernelError);
  EXPECT_EQ(values, (std::vector<int>{9, 9, 9, 9, 0, 0}));
}

TEST_F(CpuCancel, EndsOnlyItsOwnLaunch) {
  kw::Buffer<int> first(3);
  kw::Buffer<int> second(3);
  Blockade blockade(cpu);
  const kw::Event cancelled = cpu.launch<fill>(3, 1, first);
  const kw::Event spared = cpu.launch<fill>(3, 2, second);
  EXPECT_TRUE(cancelled.cancel());
  blockade.open();
  EXPECT_THROW(cancelled.wait(), kw::CancelledError);
  spared.wait();
  EXPECT_TRUE(spared.cancel());
  EXPECT_NO_THROW(spared.wait());
  EXPECT_EQ(first.read(), std::vector<int>(3, 0));
  EXPECT_EQ(second.read(), std::vector<int>(3, 2));
  EXPECT_TRUE(kw::Event().cancel());
}

TEST_F(CpuCancel, AnInterruptionEndsAThreadsLaunchesAndRefusesMore) {
  kw::detail::Interruption interruption;
  Blockade blockade(cpu);
  const kw::detail::Interruption::Scope scope(interruption);
  const kw::Event queued = cpu.launch<nothing>(1);
  std::thread([&] { interruption.press(); }).join();
  EXPECT_THROW(cpu.launch<nothing>(1), kw::CancelledError);
  blockade.open();
  EXPECT_THROW(queued.wait(), kw::CancelledError);
}

}  // namespace
