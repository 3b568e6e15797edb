#include <kernway/bridge/streamer.hpp>

#include <algorithm>

#include <fmt/format.h>

#include "base/rounding.hpp"
#include "bridge/batching/stream_lane.hpp"
#include "platform/thread.hpp"
#include "runtime/interruption.hpp"

namespace kw {
namespace detail {
namespace {

// On a processor the copies should stay in its cache. On a bus, larger ones gain little.
constexpr std::uint64_t max_micro_batch_bytes_on_a_cpu = std::uint64_t{2} << 20;
constexpr std::uint64_t max_micro_batch_bytes = std::uint64_t{16} << 20;

std::uint64_t most_granules(const StreamPlan& plan, const std::optional<Device>& device) {
  if (plan.divided.empty()) return divide_up(plan.layer_count, plan.granule);
  double layer_bytes = 0;
  for (const DividedBuffer& buffer : plan.divided) layer_bytes += static_cast<double>(buffer.stride);
  std::uint64_t room = max_micro_batch_bytes_on_a_cpu;
  if (device) {
    const DeviceCapabilities& capabilities = device->capabilities();
    if (capabilities.device_type != DeviceType::cpu) room = max_micro_batch_bytes;
    const std::uint64_t margins = 2 * staging_margin * plan.divided.size() * lanes_of_a_device;
    // Half is left to others, and to buffers on their way out.
    if (const std::uint64_t memory = capabilities.global_memory_size; memory != 0)
      room =
          std::min(room, (memory - std::min(memory, plan.shared_bytes + margins)) / (2 * lanes_of_a_device));
    // Half is left for the margins.
    if (const std::uint64_t largest = capabilities.max_memory_allocation_size; largest != 0)
      room = std::min(room, largest / 2);
  }
  const double granule_bytes = layer_bytes * static_cast<double>(plan.granule);
  return std::max<std::uint64_t>(static_cast<std::uint64_t>(static_cast<double>(room) / granule_bytes), 1);
}

/// With none in use, the bridge is left to choose, or to say why it cannot.
std::vector<std::optional<Device>> devices_for(const Bridge& bridge, const StreamPlan& plan) {
  if (plan.layer_count <= plan.granule) return {first_device_in_use(bridge)};
  const std::vector<Device> devices = devices_in_use(bridge);
  if (devices.empty()) return {std::nullopt};
  return {devices.begin(), devices.end()};
}

/// Waits for its threads when it goes.
struct LaneThreads {
  LaneThreads() = default;
  LaneThreads(LaneThreads&&) = default;
  ~LaneThreads() {
    for (platform::Thread& thread : threads) thread.join();
  }

  std::vector<platform::Thread> threads;
};

LaneThreads start_lanes(const Bridge& bridge, const StreamPlan& plan, StreamSchedule& schedule,
                        std::span<const std::optional<Device>> devices) {
  // All first micro-batches are dealt before any runs, so each device gets measured.
  std::vector<Layers> firsts;
  for (std::size_t i = 0; i < devices.size() * lanes_of_a_device; ++i) {
    if (const std::optional<Layers> layers = schedule.take(i % devices.size(), i / devices.size()))
      firsts.push_back(*layers);
  }
  LaneThreads lanes;
  for (std::size_t i = 0; i < firsts.size(); ++i) {
    const std::size_t device = i % devices.size();
    const Steering steering{.device = devices[device], .lane = i / devices.size(), .is_remembered = false};
    try {
      lanes.threads.emplace_back([lane = StreamLane(bridge, plan, schedule, device, steering),
                                  first = firsts[i], interruption = Interruption::current()]() mutable {
        std::optional<Interruption::Scope> scope;
        if (interruption != nullptr) scope.emplace(*interruption);
        lane.work(first);
      });
    } catch (...) {
      schedule.fail(firsts[i], std::current_exception());
    }
  }
  return lanes;
}

}  // namespace
}  // namespace detail

StreamResult Streamer::submit(const Kernel& kernel, const LaunchShape& shape,
                              std::span<const Argument> arguments) const {
  const detail::StreamPlan plan(kernel, detail::shape_for(bridge_, kernel, shape), arguments,
                                bridge_.options().default_micro_batch);
  const std::vector<std::optional<Device>> devices = detail::devices_for(bridge_, plan);
  std::vector<std::uint64_t> limits(devices.size());
  std::ranges::transform(devices, limits.begin(),
                         [&](auto& one) { return detail::most_granules(plan, one); });
  detail::StreamSchedule schedule(plan, limits, devices.size() * detail::lanes_of_a_device);

  StreamProgress progress{.total = shape.items[0] * shape.items[1] * shape.items[2]};
  if (options_.on_progress) options_.on_progress(progress);

  const std::stop_callback on_stop(options_.stop, [&] { schedule.stop(); });
  const detail::LaneThreads lanes = detail::start_lanes(bridge_, plan, schedule, devices);
  std::exception_ptr interruption;
  while (const std::optional<std::uint64_t> done = schedule.wait_for_progress(progress.done)) {
    progress.done = *done;
    try {
      if (options_.on_progress && !interruption) options_.on_progress(progress);
    } catch (...) {
      interruption = std::current_exception();
      schedule.stop();
    }
  }
  if (interruption) std::rethrow_exception(interruption);
  StreamResult result = schedule.result();
  if (progress.done == progress.total) return result;
  throw CancelledError(fmt::format("the stream of kernel '{}' was stopped after the first {} of {} items",
                                   kernel.name(), progress.done, progress.total),
                       progress.done == 0 ? FailureEffect::not_started : FailureEffect::may_have_written);
}

}  // namespace kw
