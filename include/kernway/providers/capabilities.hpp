#pragma once

#include <array>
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
  half_precision,
  atomics,
  local_memory,
  images,
  images_3d,
  unified_memory,
  dynamic_parallelism,
  tensor_cores,
};

enum class DataType : std::uint8_t { int8, int16, int32, int64, float16, bfloat16, float32, float64 };

/// Each returns the enumerator's name.
std::string_view to_string(DeviceType type);
std::string_view to_string(Feature feature);
std::string_view to_string(DataType type);

/// Facts read from a device. What it cannot tell is empty. Sizes are in bytes.
struct DeviceCapabilities {
  DeviceType device_type = DeviceType::cpu;
  /// On a CPU, the threads that run kernels.
  std::size_t max_compute_units = 0;

  std::size_t max_work_group_size = 0;
  std::size_t max_work_item_dimensions = 0;
  /// The largest group along each dimension.
  std::array<std::size_t, 3> max_work_item_sizes{};

  std::uint64_t global_memory_size = 0;
  /// The shared memory of one group, KW_SHARED and dynamic together.
  std::uint64_t local_memory_size = 0;
  std::uint64_t max_memory_allocation_size = 0;

  std::optional<double> clock_frequency_mhz;
  /// Of the timer behind Event::duration.
  std::optional<std::uint64_t> timer_resolution_nanos;

  std::set<Feature> features;
  std::set<DataType> supported_data_types;
  bool supports_async_operations = false;
  std::map<std::string, std::string> vendor_properties;

  [[nodiscard]] bool supports(Feature feature) const { return features.contains(feature); }
  [[nodiscard]] bool supports_double_precision() const { return supports(Feature::double_precision); }
  [[nodiscard]] bool supports_half_precision() const { return supports(Feature::half_precision); }
  [[nodiscard]] bool supports_unified_memory() const { return supports(Feature::unified_memory); }
  [[nodiscard]] bool supports_nanosecond_timers() const { return timer_resolution_nanos == 1U; }
  [[nodiscard]] std::size_t max_threads_per_block() const { return max_work_group_size; }
  [[nodiscard]] std::array<std::size_t, 3> max_block_dimensions() const { return max_work_item_sizes; }
};

}  // namespace kw
