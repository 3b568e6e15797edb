#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace kw {

enum class DeviceType : std::uint8_t { cpu, gpu, accelerator };

enum class Feature : std::uint8_t {
  double_precision,
  half_precision,  ///< Arithmetic in hardware. kw::half works without it.
  atomics,
  local_memory,
  images,
  images_3d,
  unified_memory,
  dynamic_parallelism,
  tensor_cores,
};

enum class DataType : std::uint8_t { int8, int16, int32, int64, float16, bfloat16, float32, float64 };

/// How a device splits its fast memory between shared memory and the first cache.
enum class CacheConfiguration : std::uint8_t { prefer_none, prefer_shared, prefer_l1, prefer_equal };

/// Each returns the enumerator's name.
constexpr std::string_view to_string(DeviceType type) {
  return std::array{"cpu", "gpu", "accelerator"}.at(static_cast<std::size_t>(type));
}

constexpr std::string_view to_string(Feature feature) {
  constexpr std::array names{"double_precision", "half_precision", "atomics",        "local_memory",
                             "images",           "images_3d",      "unified_memory", "dynamic_parallelism",
                             "tensor_cores"};
  return names.at(static_cast<std::size_t>(feature));
}

constexpr std::string_view to_string(DataType type) {
  constexpr std::array names{"int8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64"};
  return names.at(static_cast<std::size_t>(type));
}

constexpr std::string_view to_string(CacheConfiguration configuration) {
  constexpr std::array names{"prefer_none", "prefer_shared", "prefer_l1", "prefer_equal"};
  return names.at(static_cast<std::size_t>(configuration));
}

/// CUDA's version of a device.
struct ComputeCapability {
  int major = 0;
  int minor = 0;

  friend auto operator<=>(const ComputeCapability&, const ComputeCapability&) = default;
};

/// Facts read from a device. What it cannot tell is empty. Sizes are in bytes.
struct DeviceCapabilities {
  DeviceType device_type = DeviceType::cpu;
  std::optional<int> compute_capability_major;
  std::optional<int> compute_capability_minor;
  /// Multiprocessors or, on a CPU, the threads that run kernels.
  std::size_t max_compute_units = 0;
  /// The lanes of a subgroup.
  std::optional<std::size_t> warp_size;

  std::size_t max_work_group_size = 0;
  std::size_t max_work_item_dimensions = 0;
  /// The largest group along each dimension.
  std::array<std::size_t, 3> max_work_item_sizes{};
  /// The most groups that the device starts at once along each dimension. Larger launches run in pieces.
  std::optional<std::array<std::size_t, 3>> max_grid_dimensions;

  std::uint64_t global_memory_size = 0;
  /// The shared memory of one group, KW_SHARED and dynamic together.
  std::uint64_t local_memory_size = 0;
  std::optional<std::uint64_t> constant_memory_size;
  std::uint64_t max_memory_allocation_size = 0;

  std::optional<double> clock_frequency_mhz;
  std::optional<double> memory_clock_frequency_mhz;
  /// In bits.
  std::optional<std::size_t> memory_bus_width;
  /// Of the timer behind Event::duration.
  std::optional<std::uint64_t> timer_resolution_nanos;
  std::optional<CacheConfiguration> cache_configuration;

  std::set<Feature> features;
  /// Those that kernels may use.
  std::set<DataType> supported_data_types;
  /// It can reach the memory of another device in this machine.
  bool supports_peer_to_peer_access = false;
  bool supports_async_operations = false;
  std::map<std::string, std::string> vendor_properties;

  [[nodiscard]] std::optional<ComputeCapability> compute_capability() const {
    if (!compute_capability_major) return std::nullopt;
    return ComputeCapability{*compute_capability_major, compute_capability_minor.value_or(0)};
  }
  /// In GB/s.
  [[nodiscard]] std::optional<double> max_memory_bandwidth() const {
    if (!memory_clock_frequency_mhz || !memory_bus_width) return std::nullopt;
    return *memory_clock_frequency_mhz * static_cast<double>(*memory_bus_width) * 2 / 8000;
  }
  /// The rate of the device's timer, not of its cores.
  [[nodiscard]] std::optional<double> clock_frequency_hz() const {
    if (timer_resolution_nanos.value_or(0) == 0) return std::nullopt;
    return 1e9 / static_cast<double>(*timer_resolution_nanos);
  }
  [[nodiscard]] bool supports(Feature feature) const { return features.contains(feature); }
  [[nodiscard]] bool supports_double_precision() const { return supports(Feature::double_precision); }
  [[nodiscard]] bool supports_half_precision() const { return supports(Feature::half_precision); }
  [[nodiscard]] bool supports_unified_memory() const { return supports(Feature::unified_memory); }
  [[nodiscard]] bool supports_nanosecond_timers() const { return timer_resolution_nanos == 1U; }
  [[nodiscard]] std::size_t max_threads_per_block() const { return max_work_group_size; }
  [[nodiscard]] std::array<std::size_t, 3> max_block_dimensions() const { return max_work_item_sizes; }
};

/// What a device's sensors read at one moment. What it cannot tell is empty.
struct DeviceSensors {
  std::optional<std::uint64_t> free_memory_bytes;
  std::optional<double> temperature_celsius;
  std::optional<double> power_watts;
  /// The share of recent time in which a kernel ran, from 0 to 1.
  std::optional<double> utilization;
  std::optional<double> clock_frequency_mhz;
};

}  // namespace kw
