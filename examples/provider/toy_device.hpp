// A device with a little memory of its own, which runs each command at once on the calling thread.
#pragma once

#include <atomic>
#include <cstring>
#include <map>
#include <mutex>
#include <new>
#include <string>

#include <kernway/providers/provider.hpp>

namespace toy {

using namespace kw::providers;

inline constexpr std::uint64_t memory_bytes = 64 << 20;
inline constexpr Limits device_limits{.group_items = 256, .shared_bytes = 48 << 10, .runs_windows = true};

/// Module::run_on_host needs each Memory to be a host address.
inline std::byte* address_of(Place place) {
  return reinterpret_cast<std::byte*>(place.memory + place.offset);
}

/// A real device would translate Module::ir() here.
struct ToyCode final : Code {
  explicit ToyCode(const Module& module) : module(module) {}
  const Module& module;
};

class ToyQueue : public Queue {
 public:
  Ticket launch(const Dispatch& dispatch, Observer& observer) override {
    if (!observer.starting()) return finish(observer, {.skipped = true});
    return finish(observer, run(dispatch, observer));
  }

  Ticket upload(std::span<const std::byte> from, Place to, Observer& observer) override {
    std::memcpy(address_of(to), from.data(), from.size());
    return finish(observer);
  }

  Ticket download(Place from, std::span<std::byte> to, Observer& observer) override {
    std::memcpy(to.data(), address_of(from), to.size());
    return finish(observer);
  }

  Ticket clear(Place place, std::uint64_t bytes, Observer& observer) override {
    std::memset(address_of(place), 0, bytes);
    return finish(observer);
  }

  Ticket copy(Executor& /*owner*/, Place from, Place to, std::uint64_t bytes, Observer& observer) override {
    std::memmove(address_of(to), address_of(from), bytes);
    return finish(observer);
  }

  Ticket completed() override { return completed_; }
  /// Every ticket has finished by the time that it is handed out.
  void wait(Ticket /*ticket*/) override {}

 protected:
  virtual Outcome run(const Dispatch& dispatch, Observer& observer) {
    return static_cast<const ToyCode&>(*dispatch.code).module.run_on_host(dispatch, observer);
  }

 private:
  Ticket finish(Observer& observer, const Outcome& outcome = {}) {
    observer.finished(outcome);
    return ++completed_;
  }

  std::atomic<Ticket> completed_ = 0;
};

class ToyExecutor : public Executor {
 public:
  [[nodiscard]] Limits limits() const override { return device_limits; }

  kw::DeviceSensors sensors() override {
    const std::lock_guard lock(mutex_);
    return {.free_memory_bytes = free_bytes_};
  }

  Memory allocate(std::uint64_t bytes) override {
    const std::lock_guard lock(mutex_);
    void* block = bytes <= free_bytes_ ? ::operator new(bytes, alignment, std::nothrow) : nullptr;
    if (block == nullptr) {
      throw kw::OutOfMemoryError(std::to_string(bytes) + " bytes were asked for, but " +
                                 std::to_string(free_bytes_) + " are free");
    }
    free_bytes_ -= bytes;
    return sizes_.emplace(reinterpret_cast<Memory>(block), bytes).first->first;
  }

  void release(Memory memory) noexcept override {
    const std::lock_guard lock(mutex_);
    free_bytes_ += sizes_.extract(memory).mapped();
    ::operator delete(address_of({memory}), alignment);
  }

  std::unique_ptr<Code> load(const Module& module) override { return std::make_unique<ToyCode>(module); }
  std::unique_ptr<Queue> create_queue(bool /*timed*/) override { return std::make_unique<ToyQueue>(); }

 private:
  static constexpr std::align_val_t alignment{256};

  std::mutex mutex_;
  std::uint64_t free_bytes_ = memory_bytes;
  std::map<Memory, std::uint64_t> sizes_;
};

inline Description describe_toy() {
  Description description;
  description.name = "Toy device";
  description.is_discrete = true;
  kw::DeviceCapabilities& facts = description.capabilities;
  // Its kernels run on the host's processor, and saying so keeps `auto` from choosing it over the real CPU.
  facts.device_type = kw::DeviceType::cpu;
  facts.max_compute_units = 1;
  facts.max_work_group_size = device_limits.group_items;
  facts.max_work_item_dimensions = 3;
  facts.max_work_item_sizes.fill(device_limits.group_items);
  facts.global_memory_size = facts.max_memory_allocation_size = memory_bytes;
  facts.local_memory_size = device_limits.shared_bytes;
  using enum kw::DataType;
  facts.supported_data_types = {int8, int16, int32, int64, float32, float64};
  facts.features = {kw::Feature::double_precision, kw::Feature::atomics, kw::Feature::local_memory};
  return description;
}

}  // namespace toy
