// The counters behind the metrics.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

namespace kw::detail {

/// Values by kernel and device, found and added without a lock. They stay in place until the table goes.
template <class Value>
class LabelTable {
 public:
  /// Past this many pairs, further kernels share one name.
  static constexpr std::size_t max_pairs = 500;
  static constexpr std::size_t max_name_bytes = 200;
  static constexpr std::string_view other_kernels = "(other)";

  struct Entry {
    std::string kernel;
    std::string device;
    Entry* next = nullptr;
    Value value{};
  };

  LabelTable() = default;
  LabelTable(const LabelTable&) = delete;
  LabelTable& operator=(const LabelTable&) = delete;
  ~LabelTable() {
    for (const std::atomic<Entry*>& chain : chains_) {
      for (const Entry* entry = chain; entry != nullptr;) delete std::exchange(entry, entry->next);
    }
  }

  Entry& at(std::string_view kernel, std::string_view device) {
    kernel = shortened(kernel);
    std::atomic<Entry*>& chain = chains_[std::hash<std::string_view>{}(kernel) % chains_.size()];
    for (Entry* first = chain.load(std::memory_order_acquire);;) {
      for (Entry* entry = first; entry != nullptr; entry = entry->next) {
        if (entry->kernel == kernel && entry->device == device) return *entry;
      }
      if (size_ >= max_pairs && kernel != other_kernels && !kernel.empty()) return at(other_kernels, device);
      std::unique_ptr<Entry> added(new Entry{std::string(kernel), std::string(device), first});
      if (!chain.compare_exchange_strong(first, added.get())) continue;
      ++size_;
      return *added.release();
    }
  }

  /// By kernel, then device.
  [[nodiscard]] std::vector<const Entry*> entries() const {
    std::vector<const Entry*> all;
    for (const std::atomic<Entry*>& chain : chains_) {
      for (const Entry* entry = chain; entry != nullptr; entry = entry->next) all.push_back(entry);
    }
    std::ranges::sort(all, {}, [](const Entry* entry) { return std::tie(entry->kernel, entry->device); });
    return all;
  }

  /// Cut between the characters of UTF-8.
  static std::string_view shortened(std::string_view name) {
    if (name.size() <= max_name_bytes) return name;
    std::size_t end = max_name_bytes;
    while (end > 0 && (name[end] & 0xc0) == 0x80) --end;
    return name.substr(0, end);
  }

 private:
  std::array<std::atomic<Entry*>, 256> chains_{};
  std::atomic<std::size_t> size_ = 0;
};

enum class Outcome : std::uint8_t { success, kernel_error, timeout, cancelled, device_error, refused };
inline constexpr std::array outcome_names{"success",   "kernel_error", "timeout",
                                          "cancelled", "device_error", "refused"};

/// In the order of Incident.
inline constexpr std::array incident_names{"retry",          "fallback",       "replay",       "checkpoint",
                                           "breaker_opened", "breaker_closed", "probe_failed", "restart"};

/// The histogram's upper bounds, in nanoseconds.
inline constexpr std::array<std::int64_t, 16> latency_bounds{
    1'000,         3'000,         10'000,         30'000,        100'000,     300'000,
    1'000'000,     3'000'000,     10'000'000,     30'000'000,    100'000'000, 300'000'000,
    1'000'000'000, 3'000'000'000, 10'000'000'000, 30'000'000'000};

using Tally = std::atomic<std::uint64_t>;

struct LaunchTallies {
  /// A launch counts in one cell, so that the outcomes and the histogram agree in every scrape.
  std::array<std::array<Tally, latency_bounds.size() + 1>, outcome_names.size()> launches{};
  Tally latency_nanoseconds = 0;
  /// By the device's clock.
  Tally kernel_nanoseconds = 0;
};

struct DeviceTallies {
  Tally failed_attempts = 0;
  std::array<Tally, incident_names.size()> incidents{};
};

using LaunchEntry = LabelTable<LaunchTallies>::Entry;

struct Tallies {
  LabelTable<LaunchTallies> launches;
  /// The kernel's name is empty.
  LabelTable<DeviceTallies> devices;
};

}  // namespace kw::detail
