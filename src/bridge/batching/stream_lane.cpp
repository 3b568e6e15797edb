#include "bridge/batching/stream_lane.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "bridge/error_as.hpp"

namespace kw::detail {

StreamLane::StreamLane(const Bridge& bridge, const StreamPlan& plan, StreamSchedule& schedule,
                       std::size_t device, Steering steering)
    : bridge_(bridge),
      plan_(plan),
      schedule_(schedule),
      device_(device),
      steering_(steering),
      staging_(plan.divided.size()),
      parts_(plan.divided.size()) {}

void StreamLane::work(Layers first) {
  Layers rest = first;
  try {
    while (rest.size() != 0) {
      const Layers layers = schedule_.first_micro_batch(rest, device_);
      if (run(layers)) rest.first = layers.end;
      if (rest.size() == 0) rest = schedule_.take(device_, steering_.lane).value_or(rest);
    }
  } catch (...) {
    schedule_.fail(rest, std::current_exception());
  }
}

bool StreamLane::run(const Layers& layers) {
  const auto start = StreamSchedule::Clock::now();
  const LaunchReport report = compute(layers);
  schedule_.note_attempts(report);
  // The bridge hides a lack of memory by going elsewhere, so any such move is a reason to try smaller.
  const bool has_moved = steering_.device && report.device != steering_.device->id();
  const std::optional<OutOfMemoryError> lack = error_as<OutOfMemoryError>(report.error);
  if (lack || (has_moved && report.attempts > 1)) {
    const bool can_shrink = schedule_.shrink(device_, layers);
    staging_.assign(staging_.size(), {});
    if (lack && can_shrink) return false;
  }
  if (lack) {
    throw OutOfMemoryError(
        fmt::format("a micro-batch of {} items does not fit, so lower default_micro_batch: {}",
                    plan_.items_in(layers), lack->what()));
  }
  if (report.error) std::rethrow_exception(report.error);

  schedule_.note_time(device_, layers, StreamSchedule::Clock::now() - start);
  copy_out(layers);
  schedule_.finish(layers, report);
  return true;
}

LaunchReport StreamLane::compute(const Layers& layers) {
  LaunchReport report;
  try {
    for (std::size_t i = 0; i < parts_.size(); ++i) copy_in(i, layers);
    report = launch_steered(bridge_, plan_.call_of(layers, parts_), steering_).report();
    // All results reach the host before any is stored, so that a micro-batch counts whole or not at all.
    for (std::size_t i = 0; i < parts_.size() && !report.error; ++i) {
      if (plan_.divided[i].is_written) parts_[i].read_in_place([](std::span<const std::byte>) {});
    }
  } catch (...) {
    report.error = std::current_exception();
  }
  return report;
}

void StreamLane::copy_in(std::size_t buffer, const Layers& layers) {
  const DividedBuffer& divided = plan_.divided[buffer];
  const UntypedBuffer source = divided.part(layers);
  const std::size_t size = source.size_bytes();
  UntypedBuffer& staging = staging_[buffer];
  const std::size_t alignment = plan_.state.function.parameters[divided.parameters[0]].layout.alignment;
  const std::size_t margin = std::max(staging_margin, alignment);
  // A new buffer is zeros, which need no upload.
  if (staging.size_bytes() < size + 2 * margin || divided.is_overwritten)
    staging = UntypedBuffer(size + 2 * margin, 1, alignment);
  parts_[buffer] = staging.view(margin, size);
  if (!divided.is_overwritten)
    source.read_in_place([&](std::span<const std::byte> bytes) { parts_[buffer].write(bytes); });
}

void StreamLane::copy_out(const Layers& layers) {
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    if (!plan_.divided[i].is_written) continue;
    plan_.divided[i].part(layers).write_in_place([&](std::span<std::byte> bytes) { parts_[i].read(bytes); });
  }
}

}  // namespace kw::detail
