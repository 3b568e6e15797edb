#include "mock_device.hpp"

#include <algorithm>
#include <condition_variable>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include <gtest/gtest.h>

#include "runtime/access.hpp"
#include "runtime/device_state.hpp"

namespace providers = kw::providers;
using providers::Observer;
using providers::Outcome;
using providers::Place;
using providers::Ticket;

namespace {

using MockLock = std::unique_lock<std::mutex>;

std::byte* address_of(Place place) {
  return reinterpret_cast<std::byte*>(place.memory + place.offset);  // NOLINT(*-no-int-to-ptr)
}

thread_local bool inside_observer = false;

struct MockCode final : providers::Code {
  MockCode(const providers::Module& module, std::atomic<unsigned>& count) : module(module), count(count) {
    ++count;
  }
  ~MockCode() override {
    EXPECT_FALSE(inside_observer);
    --count;
  }
  const providers::Module& module;
  std::atomic<unsigned>& count;
};

struct MockRecording final : providers::Recording {
  ~MockRecording() override { EXPECT_FALSE(inside_observer); }
  std::vector<providers::Dispatch> dispatches;
  std::deque<std::vector<providers::Binding>> bindings;
};

class MockQueue;

}  // namespace

class MockExecutor final : public providers::Executor {
 public:
  explicit MockExecutor(const MockOptions& options) : options(options) {}
  MockExecutor(const MockExecutor&) = delete;
  MockExecutor& operator=(const MockExecutor&) = delete;
  ~MockExecutor() override {
    EXPECT_EQ(allocated + dependents, 0U) << "the executor must outlive what it made";
  }

  [[nodiscard]] providers::Limits limits() const override { return {1024, 48 << 10, options.runs_windows}; }
  [[nodiscard]] bool reaches(const Executor& /*peer*/) const override { return options.reaches_peers; }
  [[nodiscard]] kw::DeviceSensors sensors() override {
    admit(Operation::sensors);
    const MockLock lock(mutex);
    return {.free_memory_bytes = options.memory - allocated};
  }

  providers::Memory allocate(std::uint64_t bytes) override {
    EXPECT_EQ(bytes % 256, 0U);
    const MockLock lock(mutex);
    if (bytes > options.memory - allocated) throw kw::OutOfMemoryError("the mock is full");
    // Aligned to 256 and no more, and full of garbage.
    std::vector<std::byte> storage(bytes + 512, std::byte{0xCD});
    const auto start = reinterpret_cast<std::uintptr_t>(storage.data());
    const providers::Memory memory = start + (256 - start) % 512;
    blocks[memory] = {std::move(storage), bytes, 0};
    allocated += bytes;
    return memory;
  }

  void release(providers::Memory memory) noexcept override {
    EXPECT_FALSE(inside_observer);
    const MockLock lock(mutex);
    const auto block = blocks.extract(memory);
    ASSERT_TRUE(block);
    EXPECT_EQ(block.mapped().users, 0U) << "a block was released under an unfinished command";
    allocated -= block.mapped().bytes;
  }

  std::unique_ptr<providers::Code> load(const providers::Module& module) override {
    return std::make_unique<MockCode>(module, dependents);
  }
  void prepare(const providers::Dispatch& /*dispatch*/) override { admit(Operation::prepare); }

  std::unique_ptr<providers::Recording> record(std::span<const providers::Dispatch> dispatches) override {
    if (!options.records) return nullptr;
    admit(Operation::record);
    auto recording = std::make_unique<MockRecording>();
    for (providers::Dispatch dispatch : dispatches) {
      dispatch.arguments =
          recording->bindings.emplace_back(dispatch.arguments.begin(), dispatch.arguments.end());
      recording->dispatches.push_back(dispatch);
    }
    return recording;
  }

  std::unique_ptr<providers::Queue> create_queue(bool timed) override;

  void stop() override {
    MockLock lock(mutex);
    is_stopped = true;
    changed.notify_all();
    lock.unlock();
    for (std::thread* thread : threads) thread->join();
  }

  /// Counts a call. Throws, or returns the class of failure that its command must end with.
  std::optional<kw::FailureClass> admit(Operation operation) {
    EXPECT_FALSE(inside_observer);
    MockLock lock(mutex);
    ++calls[operation];
    if (const auto action = std::exchange(interceptions[operation], {})) {
      lock.unlock();
      action();
      lock.lock();
    }
    if (is_stopped) throw kw::UnsupportedError("the mock has stopped");
    if (!injection || injection->operation != operation || injection->after-- > 0) return std::nullopt;
    const Injection due = *std::exchange(injection, std::nullopt);
    if (!due.at_once) return due.failure_class;
    if (due.failure_class == kw::FailureClass::resource) throw kw::OutOfMemoryError("injected");
    is_lost |= due.failure_class == kw::FailureClass::device_lost;
    throw kw::DeviceError("injected", due.failure_class, kw::FailureEffect::not_started);
  }

  struct Block {
    std::vector<std::byte> storage;
    std::uint64_t bytes;
    unsigned users;
  };

  const MockOptions options;
  std::mutex mutex;
  std::condition_variable changed;
  std::map<providers::Memory, Block> blocks;
  std::uint64_t allocated = 0;
  std::optional<Injection> injection;
  std::map<Operation, std::function<void()>> interceptions;
  std::map<Operation, unsigned> calls;
  unsigned launches_run = 0;
  std::uint64_t last_address = 0;
  bool is_lost = false;
  bool is_stopped = false;
  std::vector<std::thread*> threads;
  /// Its code and queues.
  std::atomic<unsigned> dependents = 0;
};

namespace {

class MockQueue final : public providers::Queue {
 public:
  explicit MockQueue(MockExecutor& device) : device_(device), thread_(&MockQueue::serve, this) {
    const MockLock lock(device_.mutex);
    device_.threads.push_back(&thread_);
    ++device_.dependents;
  }
  MockQueue(const MockQueue&) = delete;
  MockQueue& operator=(const MockQueue&) = delete;
  ~MockQueue() override {
    MockLock lock(device_.mutex);
    EXPECT_TRUE(commands_.empty());
    is_ending_ = true;
    std::erase(device_.threads, &thread_);
    --device_.dependents;
    device_.changed.notify_all();
    lock.unlock();
    thread_.join();
  }

  Ticket launch(const providers::Dispatch& dispatch, Observer& observer) override {
    std::vector<Place> places;
    for (const providers::Binding& binding : dispatch.arguments) {
      // In a window a buffer may begin before its block.
      if (binding.place.memory != 0)
        places.push_back({binding.place.memory, dispatch.window ? 0 : binding.place.offset});
    }
    return add(Operation::launch, places, 1, observer, [=, &observer] {
      return static_cast<const MockCode&>(*dispatch.code).module.run_on_host(dispatch, observer);
    });
  }
  Ticket upload(std::span<const std::byte> from, Place to, Observer& observer) override {
    return add(Operation::upload, {to}, from.size(), observer,
               mover(from.data(), address_of(to), from.size()));
  }
  Ticket download(Place from, std::span<std::byte> to, Observer& observer) override {
    return add(Operation::download, {from}, to.size(), observer,
               mover(address_of(from), to.data(), to.size()));
  }
  Ticket clear(Place place, std::uint64_t bytes, Observer& observer) override {
    return add(Operation::clear, {place}, bytes, observer, [=] {
      std::memset(address_of(place), 0, bytes);
      return Outcome{};
    });
  }
  Ticket copy(providers::Executor& /*owner*/, Place from, Place to, std::uint64_t bytes,
              Observer& observer) override {
    EXPECT_TRUE(device_.options.reaches_peers);
    return add(Operation::copy, {to}, bytes, observer, mover(address_of(from), address_of(to), bytes));
  }

  Ticket replay(providers::Recording& recording, std::span<Observer* const> observers) override {
    Ticket ticket = 0;
    auto observer = observers.begin();
    for (const auto& dispatch : static_cast<MockRecording&>(recording).dispatches)
      ticket = launch(dispatch, **observer++);
    return ticket;
  }

  void follow(providers::Queue& other, Ticket ticket) override {
    const MockLock lock(device_.mutex);
    EXPECT_EQ(&static_cast<MockQueue&>(other).device_, &device_);
    leaders_.emplace_back(&static_cast<MockQueue&>(other), ticket);
  }

  Ticket completed() override {
    const MockLock telling(telling_);
    MockLock lock(device_.mutex);
    if (device_.is_lost) want(submitted_);
    for (; told_ < ran_; ++told_) {
      const Command command = std::move(commands_.front());
      commands_.pop_front();
      lock.unlock();
      inside_observer = true;
      command.observer->finished(command.outcome);
      inside_observer = false;
      lock.lock();
    }
    return told_;
  }

  void wait(Ticket ticket) override {
    EXPECT_FALSE(inside_observer);
    {
      MockLock lock(device_.mutex);
      run_until(lock, ticket);
    }
    completed();
  }

  void serve() {
    MockLock lock(device_.mutex);
    while (true) {
      device_.changed.wait(lock, [&] { return ran_ < wanted_ || device_.is_stopped || is_ending_; });
      if (ran_ >= wanted_) return;
      Command& command = commands_[commands_.size() - (submitted_ - ran_)];
      for (const auto& [leader, ticket] : command.leaders) leader->run_until(lock, ticket);
      run(lock, command);
      for (const Place& place : command.places) --device_.blocks.at(place.memory).users;
      ++ran_;
      device_.changed.notify_all();
    }
  }

 private:
  using Leaders = std::vector<std::pair<MockQueue*, Ticket>>;
  struct Command {
    Operation operation;
    std::vector<Place> places;
    Leaders leaders;
    std::function<Outcome()> work;
    std::optional<kw::FailureClass> failure;
    Observer* observer;
    Outcome outcome{};
  };

  static std::function<Outcome()> mover(const std::byte* from, std::byte* to, std::size_t bytes) {
    return [=] {
      std::memcpy(to, from, bytes);
      return Outcome{};
    };
  }

  Ticket add(Operation operation, const std::vector<Place>& places, std::uint64_t bytes, Observer& observer,
             std::function<Outcome()> work) {
    const MockLock alone(adding_, std::try_to_lock);
    EXPECT_TRUE(alone) << "two calls overlap on one queue";
    EXPECT_GT(bytes, 0U);
    const std::optional<kw::FailureClass> failure = device_.admit(operation);
    const MockLock lock(device_.mutex);
    for (const Place& place : places) {
      MockExecutor::Block& block = device_.blocks.at(place.memory);
      EXPECT_LE(place.offset + bytes, block.bytes);
      ++block.users;
    }
    if (operation == Operation::launch && !places.empty())
      device_.last_address = places[0].memory + places[0].offset;
    commands_.push_back(
        {operation, places, std::exchange(leaders_, {}), std::move(work), failure, &observer});
    ++submitted_;
    if (!device_.options.is_reluctant) want(submitted_);
    return submitted_;
  }

  void want(Ticket ticket) {
    EXPECT_LE(ticket, submitted_);
    wanted_ = std::max(wanted_, ticket);
    device_.changed.notify_all();
  }

  void run_until(MockLock& lock, Ticket ticket) {
    want(ticket);
    device_.changed.wait(lock, [&] { return ran_ >= ticket; });
  }

  void run(MockLock& lock, Command& command) {
    device_.is_lost |= command.failure == kw::FailureClass::device_lost;
    if (device_.is_lost) command.failure = kw::FailureClass::device_lost;
    if (command.failure) {
      command.outcome.error = std::make_exception_ptr(
          kw::DeviceError("injected", *command.failure, kw::FailureEffect::may_have_written));
      return;
    }
    if (command.operation == Operation::launch) ++device_.launches_run;
    lock.unlock();
    command.outcome = command.work();
    lock.lock();
  }

  MockExecutor& device_;
  std::mutex adding_;
  std::mutex telling_;
  std::deque<Command> commands_;
  Leaders leaders_;
  Ticket submitted_ = 0;
  Ticket wanted_ = 0;
  Ticket ran_ = 0;
  Ticket told_ = 0;
  bool is_ending_ = false;
  std::thread thread_;
};

class MockProvider final : public providers::Provider {
 public:
  explicit MockProvider(const MockOptions& options) : options_(options) {}

  std::size_t device_count() override { return 1; }
  providers::Description describe(std::size_t /*index*/) override {
    return {.name = "mock",
            .capabilities = {.device_type = kw::DeviceType::gpu,
                             .global_memory_size = options_.tells_memory ? options_.memory : 0,
                             .max_memory_allocation_size = options_.memory}};
  }
  std::unique_ptr<providers::Executor> open(std::size_t /*index*/) override {
    if (options_.on_open) options_.on_open();
    return std::make_unique<MockExecutor>(options_);
  }

 private:
  MockOptions options_;
};

kw::Device make_mock(const MockOptions& options) {
  static std::size_t count = 0;
  kw::detail::DeviceState& state =
      kw::detail::DeviceState::create("mock", *new MockProvider(options), count++);
  state.open();
  return kw::detail::Access::construct<kw::Device>(state);
}

}  // namespace

std::unique_ptr<providers::Queue> MockExecutor::create_queue(bool /*timed*/) {
  return std::make_unique<MockQueue>(*this);
}

MockDevice::MockDevice(const MockOptions& options) : kw::Device(make_mock(options)) {}

MockExecutor& MockDevice::executor() const {
  return static_cast<MockExecutor&>(kw::detail::Access::state<kw::Device>(*this)->executor().current());
}

void MockDevice::inject(const Injection& injection) const {
  const MockLock lock(executor().mutex);
  executor().injection = injection;
}

void MockDevice::intercept(Operation operation, std::function<void()> action) const {
  const MockLock lock(executor().mutex);
  executor().interceptions[operation] = std::move(action);
}

unsigned MockDevice::calls(Operation operation) const {
  const MockLock lock(executor().mutex);
  return executor().calls[operation];
}

unsigned MockDevice::launches_run() const {
  const MockLock lock(executor().mutex);
  return executor().launches_run;
}

std::size_t MockDevice::queues_made() const {
  const MockLock lock(executor().mutex);
  return executor().threads.size();
}

std::uint64_t MockDevice::bytes_allocated() const {
  const MockLock lock(executor().mutex);
  return executor().allocated;
}

std::uint64_t MockDevice::last_address() const {
  const MockLock lock(executor().mutex);
  return executor().last_address;
}
