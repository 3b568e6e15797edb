#include "python/core/reports.hpp"

#include <initializer_list>
#include <variant>

namespace kw::python {
namespace {

struct ReportField {
  template <class T>
  ReportField(const char* name, const T& value) : name(name) {
    if constexpr (std::is_base_of_v<nb::handle, T>) {
      this->value = nb::borrow(value);
    } else {
      this->value = plain(value);
    }
  }

  const char* name;
  nb::object value;
};

nb::object make_report(const char* type, std::initializer_list<ReportField> fields) {
  nb::dict keywords;
  for (const auto& [name, value] : fields) keywords[name] = value;
  return nb::module_::import_("kernway._reports").attr(type)(**keywords);
}

}  // namespace

// A report's fields have the names of the C++ members.
#define KW_FIELD(member) ReportField(#member, it.member)
#define KW_DERIVED(member) ReportField(#member, it.member())

nb::object report_of(std::chrono::nanoseconds duration) {
  return nb::float_(std::chrono::duration<double>(duration).count());
}

nb::object report_of(std::chrono::system_clock::time_point time) {
  const nb::module_ datetime = nb::module_::import_("datetime");
  return datetime.attr("datetime")
      .attr("fromtimestamp")(std::chrono::duration<double>(time.time_since_epoch()).count(),
                             datetime.attr("timezone").attr("utc"));
}

nb::object report_of(const Device& device) {
  return nb::module_::import_("kernway._device")
      .attr("Device")
      .attr("_wrap")(nb::cast(device, nb::rv_policy::copy));
}

nb::object report_of(const DeviceCapabilities& it) {
  const std::optional<ComputeCapability> version = it.compute_capability();
  return make_report("DeviceCapabilities",
                     {KW_FIELD(device_type),
                      KW_FIELD(compute_capability_major),
                      KW_FIELD(compute_capability_minor),
                      {"compute_capability",
                       version ? nb::make_tuple(version->major, version->minor) : nb::object(nb::none())},
                      KW_FIELD(max_compute_units),
                      KW_FIELD(warp_size),
                      KW_FIELD(max_work_group_size),
                      KW_DERIVED(max_threads_per_block),
                      KW_FIELD(max_work_item_dimensions),
                      KW_FIELD(max_work_item_sizes),
                      KW_DERIVED(max_block_dimensions),
                      KW_FIELD(max_grid_dimensions),
                      KW_FIELD(global_memory_size),
                      KW_FIELD(local_memory_size),
                      KW_FIELD(constant_memory_size),
                      KW_FIELD(max_memory_allocation_size),
                      KW_FIELD(clock_frequency_mhz),
                      KW_FIELD(memory_clock_frequency_mhz),
                      KW_FIELD(memory_bus_width),
                      KW_DERIVED(max_memory_bandwidth),
                      KW_DERIVED(clock_frequency_hz),
                      KW_FIELD(timer_resolution_nanos),
                      KW_DERIVED(supports_nanosecond_timers),
                      KW_FIELD(cache_configuration),
                      KW_FIELD(features),
                      KW_FIELD(supported_data_types),
                      KW_DERIVED(supports_double_precision),
                      KW_DERIVED(supports_half_precision),
                      KW_DERIVED(supports_unified_memory),
                      KW_FIELD(supports_peer_to_peer_access),
                      KW_FIELD(supports_async_operations),
                      KW_FIELD(vendor_properties)});
}

nb::object report_of(const DeviceSensors& it) {
  return make_report("DeviceSensors",
                     {KW_FIELD(free_memory_bytes), KW_FIELD(temperature_celsius), KW_FIELD(power_watts),
                      KW_FIELD(utilization), KW_FIELD(clock_frequency_mhz)});
}

nb::object report_of(const MemoryStatistics& it) {
  return make_report("MemoryStatistics", {KW_FIELD(allocations), KW_FIELD(bytes_in_use),
                                          KW_FIELD(bytes_pooled), KW_FIELD(bytes_uploaded),
                                          KW_FIELD(bytes_downloaded), KW_FIELD(bytes_copied_from_peers)});
}

nb::object report_of(const RankedDevice& it) {
  return make_report("RankedDevice", {KW_FIELD(device), KW_FIELD(qualifies), KW_FIELD(reason)});
}

nb::object report_of(const UnavailableProvider& it) {
  return make_report("UnavailableProvider", {KW_FIELD(name), KW_FIELD(reason)});
}

nb::object report_of(const ResetResult& it) {
  return make_report("ResetResult",
                     {KW_FIELD(device), KW_FIELD(reset_type), KW_FIELD(start), KW_FIELD(duration),
                      KW_FIELD(bytes_freed), KW_FIELD(kernels_dropped), KW_FIELD(operations_cancelled),
                      KW_FIELD(buffers_lost), KW_FIELD(teardown_skipped), KW_FIELD(reopened)});
}

nb::object report_of(const Detour& it) {
  return make_report("Detour", {KW_FIELD(device), KW_FIELD(was_attempted), KW_FIELD(reason)});
}

nb::object report_of(const LaunchReport& it) {
  return make_report("LaunchReport", {KW_FIELD(device),
                                      KW_FIELD(provider),
                                      KW_FIELD(library),
                                      KW_FIELD(attempts),
                                      KW_FIELD(detours),
                                      {"error", exception_object(it.error)}});
}

nb::object report_of(const KernelHealth& it) {
  return make_report("KernelHealth", {KW_FIELD(kernel), KW_FIELD(breaker), KW_FIELD(reason)});
}

nb::object report_of(const DeviceHealth& it) {
  return make_report("DeviceHealth", {KW_FIELD(device), KW_FIELD(health), KW_FIELD(breaker), KW_FIELD(reason),
                                      KW_FIELD(launches_in_flight), KW_FIELD(kernels)});
}

nb::object report_of(const HealthSnapshot& it) {
  return make_report("HealthSnapshot",
                     {KW_FIELD(ready), KW_FIELD(degraded), KW_FIELD(devices), {"json", to_json(it)}});
}

nb::object report_of(const FailedAttempt& it) {
  return make_report("FailedAttempt", {KW_FIELD(device), KW_FIELD(time), KW_FIELD(error)});
}

nb::object report_of(const TraceSpan& it, nb::handle parent) {
  return make_report("TraceSpan", {KW_FIELD(name),
                                   {"parent", parent},
                                   KW_FIELD(start),
                                   KW_FIELD(end),
                                   KW_FIELD(attributes),
                                   KW_FIELD(failed_attempts),
                                   KW_FIELD(error)});
}

nb::object report_of(const LoadReport& it) {
  return make_report("LoadReport", {KW_FIELD(device), KW_FIELD(method), KW_FIELD(reason)});
}

nb::object report_of(const CacheUsage& it) {
  return make_report("CacheUsage", {KW_FIELD(entries), KW_FIELD(bytes)});
}

nb::object report_of(const CacheStatus& it) {
  return make_report("CacheStatus",
                     {{"directory", it.directory.empty() ? nb::none()
                                                         : nb::module_::import_("pathlib").attr("Path")(
                                                               path_object(it.directory))},
                      KW_FIELD(limit_bytes),
                      KW_FIELD(total),
                      KW_FIELD(kinds),
                      KW_FIELD(problem)});
}

nb::object report_of(const BatcherStatistics& it) {
  return make_report("BatcherStatistics",
                     {KW_FIELD(queued), KW_FIELD(succeeded), KW_FIELD(failed), KW_FIELD(timed_out),
                      KW_FIELD(cancelled), KW_FIELD(rejected), KW_FIELD(launches), KW_FIELD(largest_batch)});
}

nb::object report_of(const StreamShare& it) {
  return make_report("StreamShare",
                     {KW_FIELD(device), KW_FIELD(provider), KW_FIELD(items), KW_FIELD(micro_batches)});
}

nb::object report_of(const StreamResult& it) {
  return make_report("StreamResult",
                     {KW_FIELD(devices), KW_FIELD(micro_batches), KW_FIELD(attempts), KW_FIELD(detours)});
}

nb::object report_of(const Difference& it) {
  const auto as_plain = [](auto number) { return plain(number); };
  return make_report("Difference", {KW_FIELD(index),
                                    KW_FIELD(field),
                                    {"expected", std::visit(as_plain, it.expected)},
                                    {"actual", std::visit(as_plain, it.actual)}});
}

nb::object report_of(const BufferComparison& it) {
  return make_report("BufferComparison", {KW_FIELD(name), KW_FIELD(elements), KW_FIELD(differing_elements),
                                          KW_FIELD(first_differences), KW_FIELD(max_absolute_error),
                                          KW_FIELD(max_relative_error), KW_FIELD(max_ulp_error)});
}

nb::object report_of(const DeviceVerification& it) {
  return make_report("DeviceVerification", {KW_FIELD(device), KW_FIELD(verdict), KW_FIELD(reason),
                                            KW_FIELD(buffers), KW_FIELD(duration), KW_FIELD(tolerance)});
}

nb::object report_of(const Verification& it) {
  return make_report("Verification", {KW_FIELD(passed),
                                      KW_FIELD(kernel),
                                      KW_FIELD(summary),
                                      KW_FIELD(tolerance),
                                      KW_FIELD(reference),
                                      KW_FIELD(devices),
                                      {"text", to_string(it)}});
}

#undef KW_FIELD
#undef KW_DERIVED

}  // namespace kw::python
