#pragma once

#include <cstddef>
#include <vector>

#include "bridge/batching/stream_schedule.hpp"
#include "bridge/steering.hpp"

namespace kw::detail {

/// A part has so many bytes on either side. Vector code reads under idle lanes as far as it takes the buffer
/// to go on: at most 64 lanes that are 32 bytes apart.
inline constexpr std::size_t staging_margin = 2048;

/// Runs one micro-batch after another on copies of their data. A device's lanes overlap each other's copies
/// with their kernels. The job's own buffers change only when a micro-batch has succeeded.
class StreamLane {
 public:
  /// `device` is the number by which the schedule knows the one that `steering` names.
  StreamLane(const Bridge& bridge, const StreamPlan& plan, StreamSchedule& schedule, std::size_t device,
             Steering steering);

  /// Starts with those layers, and returns when the schedule has no more for it.
  void work(Layers first);

 private:
  /// Returns false if a smaller one may succeed where this has failed.
  bool run(const Layers& layers);
  LaunchReport compute(const Layers& layers);
  void copy_in(std::size_t buffer, const Layers& layers);
  void copy_out(const Layers& layers);

  const Bridge& bridge_;
  const StreamPlan& plan_;
  StreamSchedule& schedule_;
  const std::size_t device_;
  const Steering steering_;
  /// For each divided buffer: the memory that is used again, and the micro-batch's view of it.
  std::vector<UntypedBuffer> staging_;
  std::vector<UntypedBuffer> parts_;
};

}  // namespace kw::detail
