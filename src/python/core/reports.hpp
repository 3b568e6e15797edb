// The library's results as the frozen dataclasses of kernway._reports. All of it needs the GIL.
#pragma once

#include <chrono>
#include <optional>
#include <ranges>
#include <string>
#include <type_traits>

#include <kernway/bridge/batcher.hpp>
#include <kernway/bridge/streamer.hpp>
#include <kernway/runtime/cache.hpp>
#include <kernway/runtime/verify.hpp>

#include "python/core/errors.hpp"

namespace kw::python {

/// A kw.Device.
nb::object report_of(const Device& device);
nb::object report_of(const DeviceCapabilities& it);
nb::object report_of(const DeviceSensors& it);
nb::object report_of(const MemoryStatistics& it);
nb::object report_of(const RankedDevice& it);
nb::object report_of(const UnavailableProvider& it);
nb::object report_of(const ResetResult& it);
nb::object report_of(const Detour& it);
nb::object report_of(const LaunchReport& it);
nb::object report_of(const KernelHealth& it);
nb::object report_of(const DeviceHealth& it);
nb::object report_of(const HealthSnapshot& it);
nb::object report_of(const FailedAttempt& it);
nb::object report_of(const TraceSpan& it, nb::handle parent);
nb::object report_of(const LoadReport& it);
nb::object report_of(const CacheUsage& it);
nb::object report_of(const CacheStatus& it);
nb::object report_of(const BatcherStatistics& it);
nb::object report_of(const StreamShare& it);
nb::object report_of(const StreamResult& it);
nb::object report_of(const Difference& it);
nb::object report_of(const BufferComparison& it);
nb::object report_of(const DeviceVerification& it);
nb::object report_of(const Verification& it);
/// Seconds.
nb::object report_of(std::chrono::nanoseconds duration);
/// A datetime in UTC.
nb::object report_of(std::chrono::system_clock::time_point time);

/// An enum as its name, a list or a set as a tuple, a map as a dict, and a struct as its report.
template <class T>
nb::object plain(const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return nb::cast(value);
  } else if constexpr (std::is_enum_v<T>) {
    return text_object(to_string(value));
  } else if constexpr (std::is_convertible_v<T, std::string_view>) {
    return text_object(value);
  } else if constexpr (requires { value.has_value(); }) {
    return value ? plain(*value) : nb::none();
  } else if constexpr (requires { typename T::mapped_type; }) {
    nb::dict entries;
    for (const auto& [key, entry] : value) entries[plain(key)] = plain(entry);
    return entries;
  } else if constexpr (std::ranges::range<T>) {
    nb::list elements;
    for (const auto& element : value) elements.append(plain(element));
    return nb::tuple(elements);
  } else {
    return report_of(value);
  }
}

}  // namespace kw::python
