// Random programs from several threads, under random faults and resets, against the same programs on a
// working CPU. KERNWAY_TEST_SEEDS sets how many run, and KERNWAY_TEST_FIRST_SEED where they begin.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <iterator>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "faulty_bridge.hpp"

namespace {

constexpr unsigned client_count = 3;
constexpr std::size_t client_elements = 200;

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}
  std::uint32_t below(std::size_t bound) { return static_cast<std::uint32_t>(engine_() % bound); }
  bool one_in(std::size_t count) { return below(count) == 0; }

 private:
  std::mt19937_64 engine_;
};

/// What all threads use. Their additions to the bins commute.
struct Commons {
  const kw::Buffer<std::uint32_t> table{counting(client_elements)};
  kw::Buffer<std::uint32_t> bins{16};
};

/// One thread's program. What it sees does not depend on the other threads.
template <class Target>
class Client {
 public:
  Client(const Target& target, Commons& commons, std::uint64_t seed)
      : target_(target), commons_(commons), dice_(seed) {
    for (unsigned index = 0; index < 3; ++index)
      buffers_.emplace_back(stirred(counting(client_elements), index));
    buffers_.emplace_back(client_elements);
  }

  std::vector<Words> run() {
    for (std::uint32_t steps = 5 + dice_.below(40); steps > 0; --steps) step();
    for (const auto& buffer : buffers_) seen_.push_back(buffer.read());
    for (const kw::Event& event : events_) event.wait();
    return seen_;
  }

 private:
  using Buffer = kw::Buffer<std::uint32_t>;

  Buffer view_of(std::size_t buffer, std::size_t size) {
    return buffers_[buffer].view(dice_.below(client_elements - size + 1), size);
  }

  void step() {
    const std::size_t size = dice_.one_in(2) ? client_elements : 1 + dice_.below(client_elements);
    const std::size_t first = dice_.below(buffers_.size());
    Buffer y = view_of(first, size);
    Buffer x = view_of((first + 1 + dice_.below(buffers_.size() - 1)) % buffers_.size(), size);
    const std::uint32_t salt = dice_.below(1000);
    switch (dice_.below(16)) {
      case 0:
        return launch<steps::mix>(size, x, y);
      case 1:
        return launch<steps::mix>(size, y, y);
      case 2:
        return launch<steps::mix>(size / 2, y.view(0, size / 2), y.view(size / 2, size / 2));
      case 3:
        return launch<steps::mix>(size, commons_.table, y);
      case 4:
        return launch<steps::mix>(size, Buffer(size, salt), y);
      case 5:
        return launch<steps::exchange>(size, x, y);
      case 6:
        return launch<steps::copy_odd>(size, x, y);
      case 7:
        return launch<steps::count>(size, x, commons_.bins);
      case 8:
        return launch<steps::count>(size, x, y);
      case 9:
        return use_on_host(y, salt);
      case 10:
        return seen_.push_back(y.read());
      case 11:
        return do_something_rare(y);
      default:
        return launch<steps::stir>(size, salt, y);
    }
  }

  /// While every device has failed its probe, a launch is refused and must have no effect.
  template <auto kernel, class... Arguments>
  kw::Event launch_when_ready(std::size_t items, Arguments&&... arguments) {
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
      try {
        return target_.template launch<kernel>(items, arguments...);
      } catch (const kw::DeviceError& error) {
        if (!contains(error.what(), "after 0 attempts")) throw;
      }
    }
  }

  template <auto kernel, class... Arguments>
  void launch(std::size_t items, Arguments&&... arguments) {
    const kw::Event event = launch_when_ready<kernel>(items, arguments...);
    if (dice_.one_in(6)) event.wait();
    if (dice_.one_in(3)) events_.push_back(event);
  }

  void use_on_host(Buffer& y, std::uint32_t salt) {
    if (dice_.one_in(2)) return y.write(Words(y.size(), salt));
    y.update_in_place([&](std::span<std::uint32_t> words) { words.back() += salt; });
  }

  void do_something_rare(Buffer& y) {
    const std::size_t size = y.size();
    Buffer next(1), items(size), squares(size);
    switch (dice_.below(3)) {
      case 0: {
        launch<steps::enlist>(size, next, items, squares);
        launch<steps::stir>(size, 1, squares);
        Words order = items.read();
        Words expected;
        for (const std::uint32_t item : order) expected.push_back(item * item);
        EXPECT_EQ(squares.read(), stirred(expected, 1));
        std::ranges::sort(order);
        return seen_.push_back(order);
      }
      case 1:
        EXPECT_THROW(launch_when_ready<steps::add_at>(size, Buffer(size, 1U << 20), y, items).wait(),
                     kw::KernelError);
        return;
      default:
        static_cast<void>(commons_.bins.read());
    }
  }

  const Target& target_;
  Commons& commons_;
  Dice dice_;
  std::vector<Buffer> buffers_;
  std::vector<kw::Event> events_;
  std::vector<Words> seen_;
};

template <class Target>
std::vector<std::vector<Words>> run_clients(const Target& target, std::uint64_t seed) {
  Commons commons;
  std::vector<std::vector<Words>> seen(client_count);
  in_threads(client_count, [&](unsigned client) {
    const auto run = [&] { seen[client] = Client(target, commons, seed * client_count + client).run(); };
    EXPECT_EQ(error_of(run), "(no error)");
  });
  seen.push_back({commons.bins.read()});
  return seen;
}

/// A bridge and what goes wrong under it.
struct Schedule {
  kw::BridgeOptions options;
  std::string faults;
  std::vector<kw::ResetOptions> resets;

  Schedule(std::uint64_t seed, std::vector<std::string> chain) {
    Dice dice(~seed);
    std::ranges::shuffle(chain, std::mt19937_64(seed));
    chain.resize(1 + dice.below(chain.size()));
    options = chain_of(chain);
    // More than can go wrong, so that every launch must succeed.
    options.max_retries = 40;
    options.probe_interval = std::chrono::microseconds(1 + dice.below(5000));
    options.max_concurrent_kernels = dice.one_in(3) ? 1 + dice.below(4) : 100;
    options.max_replay_launches = dice.one_in(3) ? 1 + dice.below(8) : 1024;
    for (const char* provider : {"cpu", "opencl", "cuda"})
      options.provider_options[provider].isolate = dice.one_in(4);

    constexpr std::array kinds{"transient", "partial", "partial", "partial", "oom", "lost", "crash"};
    const auto add_fault = [&](const std::string& kind, unsigned length) {
      const std::string& device = chain[dice.one_in(2) ? 0 : dice.below(chain.size())];
      const unsigned first = 1 + dice.below(dice.one_in(2) ? 20 : 90);
      faults += device.substr(0, device.find(':')) + ":" + kind + ":" + std::to_string(first) + "-" +
                std::to_string(first + length - 1) + ",";
    };
    for (unsigned count = 1 + dice.below(6); count > 0; --count) {
      const char* kind = kinds.at(dice.below(kinds.size()));
      add_fault(kind, dice.one_in(4) ? 3 : 1);
    }
    if (dice.one_in(200)) {
      options.launch_timeout = std::chrono::seconds(3);
      // A launch that has timed out goes only where it could be stopped.
      options.fallback_to_cpu = true;
      add_fault("hang", 1);
    }
    faults.pop_back();

    for (unsigned count = dice.below(3); count > 0; --count) {
      resets.push_back({.reset_type = static_cast<kw::ResetType>(dice.below(4)),
                        .wait_for_completion = dice.one_in(2),
                        .force = dice.one_in(2)});
    }
  }
};

std::uint64_t number_from(const char* variable, std::uint64_t usual) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::stoull(text) : usual;
}

void run_schedule(std::uint64_t seed, const std::vector<std::string>& chain, std::uint64_t& faults) {
  const Schedule schedule(seed, chain);
  SCOPED_TRACE("seed " + std::to_string(seed) + ": " + schedule.faults);
  const kw::Device cpu("cpu");
  const auto expected = run_clients(cpu, seed);

  std::vector<kw::Device> devices;
  {
    const kw::Bridge bridge(schedule.options);
    devices = bridge.devices();
    kw::inject_faults(schedule.faults);
    const std::jthread resetter([&] {
      Dice dice(seed);
      for (const kw::ResetOptions& reset : schedule.resets) {
        std::this_thread::sleep_for(std::chrono::microseconds(dice.below(3000)));
        const kw::Device& device = devices[dice.below(devices.size())];
        EXPECT_EQ(error_of([&] { device.reset(reset); }), "(no error)");
      }
    });
    EXPECT_TRUE(run_clients(bridge, seed) == expected);
    EXPECT_EQ(error_of([&] { bridge.synchronize(); }), "(no error)");
  }
  faults += kw::injected_fault_count();
  kw::inject_faults("");
  for (const kw::Device& device : devices) {
    device.initialize();
    EXPECT_EQ(device.memory_statistics().bytes_in_use, 0) << device.id();
  }
}

void run_schedules(const std::vector<std::string>& chain, std::uint64_t usual_count) {
  const auto descriptors = [] { return std::distance(std::filesystem::directory_iterator("/dev/fd"), {}); };
  const auto descriptors_before = descriptors();
  const std::uint64_t first = number_from("KERNWAY_TEST_FIRST_SEED", 1);
  const std::uint64_t count = number_from("KERNWAY_TEST_SEEDS", usual_count);
  std::uint64_t faults = 0;
  for (std::uint64_t seed = first; seed < first + count && !::testing::Test::HasFailure(); ++seed) {
    run_schedule(seed, chain, faults);
  }
  EXPECT_GT(faults, count / 2);
  // Drivers and workers keep a few for good.
  EXPECT_LT(descriptors(), descriptors_before + 40);
  std::printf("%s faults struck\n", std::to_string(faults).c_str());
}

using Schedules = FaultyBridge;
using DriversSchedules = FaultyBridge;

TEST_F(Schedules, OnTheCpu) { run_schedules({"cpu:0"}, 40); }

TEST_F(DriversSchedules, OnEveryProvider) { run_schedules({"cpu:0", "opencl:0", "opencl:1", "cuda:0"}, 30); }

}  // namespace
