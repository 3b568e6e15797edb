#include "query/result_size.hpp"

#include <algorithm>
#include <cstdint>

#include <fmt/format.h>

#include "providers/cpu/host.hpp"

namespace kw::detail {
namespace {

/// Some is left for page tables and temporary buffers.
std::uint64_t spare_host_memory() {
  const std::uint64_t available =
      providers::cpu::available_memory().value_or(providers::cpu::usable_memory());
  return available - (available / 16);
}

}  // namespace

Columns ResultSize::make_if_it_fits(Work& work, const std::function<Columns()>& make) const {
  HugeCount bytes = 0;
  HugeCount largest = 0;
  for (const ElementType& type : types) {
    bytes += rows * type.size;
    largest = std::max(largest, rows * type.size);
  }
  const auto refusal = [&](std::string_view reason) {
    return OutOfMemoryError(
        fmt::format("{}: the result would have {} rows and take {} bytes, but {}; filter the sides or remove "
                    "repeated keys first",
                    work.stage(), rows, bytes, reason));
  };
  const auto check = [&](HugeCount needed, std::string_view what, std::uint64_t limit) {
    if (needed > limit) throw refusal(fmt::format("{} {} bytes", what, limit));
  };

  // The host promises memory that it lacks, and kills the process that touches it, so allocating is no test.
  // A bridge keeps copies there, and takes the next device if one has no room.
  const DeviceCapabilities& device = work.capabilities();
  if (work.is_bridged() || device.device_type == DeviceType::cpu || device.supports_unified_memory())
    check(bytes, "the host can spare", spare_host_memory());
  if (!work.is_bridged()) {
    check(bytes, "the device has", device.global_memory_size);
    check(largest, "a buffer on the device holds at most", device.max_memory_allocation_size);
  }
  try {
    Columns result = make();
    work.finish();
    return result;
  } catch (const OutOfMemoryError& error) {
    throw refusal(fmt::format("there is no room for it ({})", error.what()));
  }
}

}  // namespace kw::detail
