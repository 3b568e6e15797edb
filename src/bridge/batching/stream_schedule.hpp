// Deals a job's layers to the lanes of several devices, and keeps its books. Any thread may call anything.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include <kernway/bridge/streamer.hpp>

#include "bridge/batching/stream_plan.hpp"

namespace kw::detail {

class StreamSchedule {
 public:
  using Clock = std::chrono::steady_clock;

  /// Layers that were dealt together. Two devices may race for them, since each works on copies.
  struct Assignment {
    /// Those that nobody has finished yet.
    Layers rest;
    std::size_t device;
    Clock::time_point since;
    bool has_helper = false;
  };
  using Ticket = std::shared_ptr<Assignment>;

  /// `limits` has the most granules in a micro-batch for each device.
  StreamSchedule(const StreamPlan& plan, const std::vector<std::uint64_t>& limits, std::size_t lanes);

  /// New layers, or at the end those that a slower device is late with. Null when there is nothing more.
  Ticket take(std::size_t device);
  /// The same without waiting, and only for new layers.
  Ticket take_new(std::size_t device);
  /// The next of its layers that suit the device. Nothing once they are all done.
  std::optional<Layers> next_micro_batch(const Ticket& ticket, std::size_t device);

  void note_attempts(const LaunchReport& report);
  /// Sizes the device's next micro-batches by its speed.
  void note_time(std::size_t device, const Layers& layers, Clock::duration time);
  /// Keeps the device's micro-batches smaller than this one for a while. Returns false if none is smaller.
  bool shrink(std::size_t device, const Layers& layers);

  /// Whether the caller is the first with these results. If so, it stores them and calls `finish_commit`.
  bool begin_commit(const Ticket& ticket, const Layers& layers);
  void finish_commit(const Layers& layers, const LaunchReport& report, const std::exception_ptr& error);
  void fail(const Ticket& ticket, const Layers& layers, const std::exception_ptr& error);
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
    std::uint64_t ceiling = 1;
    std::uint64_t limit = 1;
    std::uint64_t batches_at_ceiling = 0;
    std::optional<std::chrono::duration<double>> time_for_a_layer;
  };

  Ticket deal(std::size_t device);
  [[nodiscard]] Clock::time_point overdue_at(const Assignment& assignment, std::size_t helper) const;
  void keep_error(const Layers& layers, const std::exception_ptr& error);
  [[nodiscard]] bool is_dealing() const { return !is_stopped_ && next_layer_ < plan_.layer_count; }

  const StreamPlan& plan_;
  const std::size_t lanes_;
  const bool may_race_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Pace> paces_;
  std::uint64_t next_layer_ = 0;
  std::list<Ticket> open_;
  std::size_t commits_under_way_ = 0;
  bool is_stopped_ = false;
  std::uint64_t items_done_ = 0;
  StreamResult result_;
  std::exception_ptr error_;
  std::uint64_t error_layer_ = 0;
};

}  // namespace kw::detail
