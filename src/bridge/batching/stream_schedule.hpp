// Deals a job's layers to the lanes of several devices, and keeps its books. Any thread may call anything.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <optional>
#include <vector>

#include <kernway/bridge/streamer.hpp>

#include "bridge/batching/stream_plan.hpp"

namespace kw::detail {

class StreamSchedule {
 public:
  using Clock = std::chrono::steady_clock;

  /// `limits` has the most granules in a micro-batch for each device.
  StreamSchedule(const StreamPlan& plan, const std::vector<std::uint64_t>& limits, std::size_t lanes);

  /// The next layers, which the caller must `finish` or `fail`. Nothing if there are none for that device.
  std::optional<Layers> take(std::size_t device, std::size_t lane);
  /// As many of their first layers as the device has room for.
  Layers first_micro_batch(const Layers& layers, std::size_t device);

  void note_attempts(const LaunchReport& report);
  /// Sizes the device's next micro-batches by its speed.
  void note_time(std::size_t device, const Layers& layers, Clock::duration time);
  /// Keeps the device's micro-batches smaller than this one for a while. Returns false if none is smaller.
  bool shrink(std::size_t device, const Layers& layers);

  /// Their results are stored.
  void finish(const Layers& layers, const LaunchReport& report);
  void fail(const Layers& layers, const std::exception_ptr& error);
  /// Deals no more layers.
  void stop();

  /// Waits until more than `done` items are done and returns their number, or until the job is over.
  std::optional<std::uint64_t> wait_for_progress(std::uint64_t done);
  /// Throws the error of the earliest layers that failed.
  StreamResult result();

 private:
  struct Pace {
    /// In granules.
    std::uint64_t size = 1;
    std::uint64_t largest_success = 1;
    std::uint64_t ceiling = 1;
    std::uint64_t limit = 1;
    std::uint64_t batches_at_ceiling = 0;
    std::optional<std::chrono::duration<double>> time_for_a_layer;
    /// It leaves the rest of the job to faster devices.
    bool has_retired = false;
  };

  [[nodiscard]] bool is_too_slow_for_the_rest(const Pace& pace) const;
  [[nodiscard]] bool is_dealing() const { return !is_stopped_ && next_layer_ < plan_.layer_count; }

  const StreamPlan& plan_;
  const std::size_t lanes_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Pace> paces_;
  std::uint64_t next_layer_ = 0;
  std::uint64_t layers_under_way_ = 0;
  bool is_stopped_ = false;
  std::uint64_t items_done_ = 0;
  StreamResult result_;
  std::exception_ptr error_;
  std::uint64_t error_layer_ = 0;
};

}  // namespace kw::detail
