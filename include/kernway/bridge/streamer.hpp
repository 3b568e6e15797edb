// Runs a job of independent items piece by piece, on several devices at once.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include <kernway/bridge/bridge.hpp>
#include <kernway/runtime/launch_report.hpp>

namespace kw {

/// In items.
struct StreamProgress {
  std::uint64_t done = 0;
  std::uint64_t total = 0;
};

struct StreamOptions {
  /// Called on the launching thread, first with nothing done, and then with ever more. If it throws, the job
  /// stops, and the launch throws that.
  std::function<void(const StreamProgress&)> on_progress{};
  /// A stop lets the micro-batches under way finish. The launch then throws kw::CancelledError, and the last
  /// progress tells how many items, from the first on, are done.
  std::stop_token stop{};
};

/// What one device did of a job.
struct StreamShare {
  std::string device;
  std::string provider;
  std::uint64_t items = 0;
  std::uint64_t micro_batches = 0;
};

struct StreamResult {
  /// Those that did any of it, the busiest first.
  std::vector<StreamShare> devices;
  std::uint64_t micro_batches = 0;
  /// On all devices: as many as there are micro-batches, unless something failed.
  std::uint64_t attempts = 0;
  /// Why micro-batches were tried again or went elsewhere: the first 16 distinct reasons.
  std::vector<Detour> detours;
};

/// Its `launch` is that of kw::Bridge, but declares that the items are independent, and returns when all are
/// done. The buffers that the kernel indexes by its item are cut up, so they need not fit on a device. Throws
/// kw::Error, before anything runs, if cutting the job up could change its result.
class Streamer : public detail::Launcher<Streamer, StreamResult> {
 public:
  explicit Streamer(const Bridge& bridge, StreamOptions options = {})
      : bridge_(bridge), options_(std::move(options)) {}

 private:
  friend Launcher;

  StreamResult submit(const Kernel& kernel, const LaunchShape& shape,
                      std::span<const Argument> arguments) const;

  Bridge bridge_;
  StreamOptions options_;
};

}  // namespace kw
