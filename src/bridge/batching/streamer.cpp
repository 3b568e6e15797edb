#include <kernway/bridge/streamer.hpp>

#include <algorithm>
#include <atomic>
#include <list>
#include <thread>

#include <fmt/format.h>

#include "base/rounding.hpp"
#include "bridge/batching/forks.hpp"
#include "bridge/batching/stream_lane.hpp"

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
    // Half is left to others, and to buffers on their way out.
    if (const std::uint64_t memory = capabilities.global_memory_size; memory != 0)
      room = std::min(room, (memory - std::min(memory, plan.shared_bytes)) / (2 * lanes_of_a_device));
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

/// What the lanes share. The last of them to end destroys it.
struct StreamJob {
  StreamJob(Bridge bridge, StreamPlan plan)
      : bridge(std::move(bridge)),
        plan(std::move(plan)),
        devices(devices_for(this->bridge, this->plan)),
        schedule(this->plan, limits(), devices.size() * lanes_of_a_device) {}

  [[nodiscard]] std::vector<std::uint64_t> limits() const {
    std::vector<std::uint64_t> granules(devices.size());
    std::ranges::transform(devices, granules.begin(),
                           [&](auto& device) { return most_granules(plan, device); });
    return granules;
  }

  const Bridge bridge;
  const StreamPlan plan;
  const std::vector<std::optional<Device>> devices;
  StreamSchedule schedule;
};

/// The lanes that one thread has started. A slow device may still be at a micro-batch when its job is over,
/// so they are joined later: at the latest when that thread ends, which is ahead of any driver's exit
/// handler.
class LaneThreads {
 public:
  LaneThreads() = default;
  LaneThreads(const LaneThreads&) = delete;
  LaneThreads& operator=(const LaneThreads&) = delete;
  ~LaneThreads() { forget_parents_threads(); }

  template <class Work>
  void start(Work work) {
    forget_parents_threads();
    threads_.remove_if([](const Thread& thread) { return thread.is_done.load(); });
    Thread& thread = threads_.emplace_back();
    thread.handle = std::jthread([&thread, work = std::optional(std::move(work))]() mutable {
      (*work)();
      work.reset();
      thread.is_done = true;
    });
  }

 private:
  struct Thread {
    std::atomic<bool> is_done = false;
    std::jthread handle;
  };

  void forget_parents_threads() {
    if (std::exchange(forks_, forks_so_far()) != forks_so_far()) new std::list<Thread>(std::move(threads_));
  }

  std::list<Thread> threads_;
  unsigned forks_ = forks_so_far();
};

void start_lanes(const std::shared_ptr<StreamJob>& job) {
  thread_local LaneThreads threads;
  // All first micro-batches are dealt before any runs, so each device gets measured.
  std::vector<StreamSchedule::Ticket> tickets;
  for (std::size_t i = 0; i < job->devices.size() * lanes_of_a_device; ++i) {
    if (auto ticket = job->schedule.take_new(i % job->devices.size())) tickets.push_back(std::move(ticket));
  }
  for (std::size_t i = 0; i < tickets.size(); ++i) {
    const std::size_t device = i % job->devices.size();
    const Steering steering{
        .device = job->devices[device], .lane = i / job->devices.size(), .is_remembered = false};
    try {
      threads.start([job, device, steering, ticket = tickets[i]] {
        StreamLane(job->bridge, job->plan, job->schedule, device, steering).work(ticket);
      });
    } catch (...) {
      if (const std::optional<Layers> layers = job->schedule.next_micro_batch(tickets[i], device))
        job->schedule.fail(tickets[i], *layers, std::current_exception());
    }
  }
}

}  // namespace
}  // namespace detail

StreamResult Streamer::submit(const Kernel& kernel, const LaunchShape& shape,
                              std::span<const Argument> arguments) const {
  const auto job = std::make_shared<detail::StreamJob>(
      bridge_, detail::StreamPlan(kernel, shape, arguments, bridge_.options().default_micro_batch,
                                  options_.first_item_parameter));
  StreamProgress progress{.total = shape.items[0] * shape.items[1] * shape.items[2]};
  if (options_.on_progress) options_.on_progress(progress);

  const std::stop_callback on_stop(options_.stop, [&] { job->schedule.stop(); });
  detail::start_lanes(job);
  std::exception_ptr interruption;
  while (const std::optional<std::uint64_t> done = job->schedule.wait_for_progress(progress.done)) {
    progress.done = *done;
    try {
      if (options_.on_progress && !interruption) options_.on_progress(progress);
    } catch (...) {
      interruption = std::current_exception();
      job->schedule.stop();
    }
  }
  if (interruption) std::rethrow_exception(interruption);
  StreamResult result = job->schedule.result();
  if (progress.done == progress.total) return result;
  throw CancelledError(fmt::format("the stream of kernel '{}' was stopped after the first {} of {} items",
                                   kernel.name(), progress.done, progress.total),
                       progress.done == 0 ? FailureEffect::not_started : FailureEffect::may_have_written);
}

}  // namespace kw
