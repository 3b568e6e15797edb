// Random programs over several devices and queues, against plain vectors.
#include <algorithm>
#include <random>

#include "support.hpp"

namespace {

constexpr std::size_t longest_buffer = 512;

/// Elements of a buffer, beside those of its model. An empty model element is spoilt by a failure.
using Cell = std::optional<unsigned>;
struct Part {
  kw::Buffer<unsigned> buffer;
  std::shared_ptr<std::vector<Cell>> whole;
  std::size_t first = 0;

  static Part zeros(std::size_t count) {
    return {kw::Buffer<unsigned>(count), std::make_shared<std::vector<Cell>>(count, 0U)};
  }
  [[nodiscard]] std::span<Cell> cells() const { return std::span(*whole).subspan(first, buffer.size()); }
  [[nodiscard]] bool is_spoilt() const { return std::ranges::find(cells(), Cell()) != cells().end(); }
  [[nodiscard]] Part view(std::size_t from, std::size_t count) const {
    return {buffer.view(from, count), whole, first + from};
  }
};

/// `out[i] = out[i] * 3 + in[i] + term`, for the first `items`.
struct Step {
  Part in;
  Part out;
  std::size_t items;
  unsigned term;

  template <class Target>
  void launch_on(const Target& target) {
    target.template launch<blend>(items, term, in.buffer, out.buffer);
  }
  void apply() const {
    if (in.is_spoilt() || out.is_spoilt()) return spoil();
    for (std::size_t i = 0; i < items; ++i)
      out.cells()[i] = out.cells()[i].value() * 3 + in.cells()[i].value() + term;
  }
  void spoil() const { std::ranges::fill(out.cells(), Cell()); }
};

class RandomProgram {
 public:
  RandomProgram(unsigned seed, std::span<const kw::Device> devices, std::vector<Part> parts)
      : random_(seed), parts_(std::move(parts)) {
    for (const kw::Device& device : devices) {
      queues_.push_back(device.default_queue());
      queues_.emplace_back(device);
    }
  }

  void run(int actions) {
    for (int action = 0; action < actions && !::testing::Test::HasFailure(); ++action) act();
    for (const Part& part : parts_) check(part);
  }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }
  const kw::Queue& any_queue() { return queues_[below(queues_.size())]; }

  Part any_view() {
    const Part& part = parts_[below(parts_.size())];
    if (below(4) == 0) return part;
    const std::size_t first = below(part.buffer.size());
    return part.view(first, 1 + below(part.buffer.size() - first));
  }

  Step any_step() {
    Step step{any_view(), any_view(), 0, static_cast<unsigned>(random_())};
    step.items = 1 + below(std::min(step.in.buffer.size(), step.out.buffer.size()));
    // The views may overlap, but no item may read what another writes.
    if (step.in.whole == step.out.whole && step.in.first != step.out.first) {
      step.items = std::min(
          step.items, std::max(step.in.first, step.out.first) - std::min(step.in.first, step.out.first));
    }
    return step;
  }

  static void check(const Part& part) {
    if (part.is_spoilt()) {
      EXPECT_THROW(static_cast<void>(part.buffer.read()), kw::KernelError);
    } else {
      EXPECT_TRUE(std::ranges::equal(part.buffer.read(), part.cells()));
    }
  }

  void write(Part part) {
    std::vector<unsigned> values(part.buffer.size());
    std::ranges::generate(values, std::ref(random_));
    part.buffer.write(values);
    std::ranges::copy(values, part.cells().begin());
  }

  void update(Part part) {
    if (part.is_spoilt()) return write(part);
    part.buffer.update_in_place([](std::span<unsigned> all) { all.back() = 1 + all.front(); });
    part.cells().back() = 1 + part.cells().front().value();
  }

  void overwrite(Part part) {
    if (part.is_spoilt()) return write(part);
    const std::size_t items = 1 + below(part.buffer.size());
    any_queue().launch<fill>(items, 77, part.buffer.untyped());
    std::ranges::fill(part.cells().first(items), 77U);
  }

  void overrun(const Part& part) {
    Step step{part, part, part.buffer.size() + 1, 0};
    step.launch_on(any_queue());
    step.spoil();
  }

  void replay() {
    if (recorded_.empty() || below(4) == 0) {
      const kw::Recorder recorder;
      recorded_ = {any_step(), any_step()};
      for (Step& step : recorded_) step.launch_on(recorder);
      sequence_ = recorder.finish();
    }
    any_queue().replay(sequence_);
    const bool fails = std::ranges::any_of(
        recorded_, [](const Step& step) { return step.in.is_spoilt() || step.out.is_spoilt(); });
    for (const Step& step : recorded_) fails ? step.spoil() : step.apply();
  }

  void act() {
    const std::size_t choice = below(100);
    if (choice < 45) {
      Step step = any_step();
      step.launch_on(any_queue());
      return step.apply();
    }
    if (choice < 55) return overwrite(any_view());
    if (choice < 70) return check(any_view());
    if (choice < 78) return write(any_view());
    if (choice < 86) return update(any_view());
    if (choice < 94) return replay();
    if (choice < 95) return overrun(any_view());
    if (choice < 96) return any_queue().device().trim_memory_pool();
    // The first part stays, since it may be one thread's share of a common buffer.
    parts_[1 + below(parts_.size() - 1)] = Part::zeros(1 + below(longest_buffer));
  }

  std::mt19937 random_;
  std::vector<kw::Queue> queues_;
  std::vector<Part> parts_;
  std::vector<Step> recorded_;
  kw::Sequence sequence_;
};

/// Each thread has buffers of its own, and a view of one that all share.
void run_random_programs(std::span<const kw::Device> devices, unsigned seed, unsigned threads, int actions) {
  const Part common = Part::zeros(longest_buffer);
  const std::size_t share = longest_buffer / threads;
  in_threads(threads, [&](unsigned thread) {
    SCOPED_TRACE("seed " + std::to_string(seed) + ", thread " + std::to_string(thread));
    std::vector<Part> parts{common.view(thread * share, share)};
    for (const std::size_t count : {1, 64, 300, 511, 512}) parts.push_back(Part::zeros(count));
    RandomProgram(seed * threads + thread, devices, std::move(parts)).run(actions);
  });
  for (const kw::Device& device : devices) forget_failures(device);
}

/// The largest replay just fits the small ones, so they evict all the time.
std::vector<kw::Device> assorted_devices() {
  constexpr std::uint64_t small = 4 * longest_buffer * sizeof(unsigned) * 9 / 8;
  return {kw::Device("cpu"), MockDevice({.memory = small, .reaches_peers = true, .records = true}),
          MockDevice({.memory = small, .is_reluctant = false}), MockDevice({.reaches_peers = true})};
}

/// For a longer search than CI has time for.
unsigned model_seeds() {
  const char* count = std::getenv("KERNWAY_TEST_SEEDS");
  return count != nullptr ? std::stoul(count) : 1;
}

TEST(MockModel, AgreesInOneThread) {
  const std::vector<kw::Device> devices = assorted_devices();
  for (unsigned seed = 0; seed < model_seeds(); ++seed) run_random_programs(devices, seed, 1, 1000);
}

TEST(MockModel, AgreesInManyThreads) {
  const std::vector<kw::Device> devices = assorted_devices();
  for (unsigned seed = 0; seed < model_seeds(); ++seed) run_random_programs(devices, seed, 8, 150);
}

using Model = DeviceTest;

TEST_F(Model, AgreesOnThisDeviceItsSiblingAndTheCpu) {
  std::vector<kw::Device> devices{device, cpu};
  error_of(
      [&] { return devices.emplace_back(device.provider() + (device.id().ends_with(":0") ? ":1" : ":0")); });
  run_random_programs(devices, 1, 1, 1000);
  run_random_programs(devices, 2, 4, 250);
}

}  // namespace
