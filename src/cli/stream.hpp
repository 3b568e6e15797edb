// `kernway run --stream`.
#pragma once

#include <span>
#include <string>

#include <kernway/bridge/streamer.hpp>

#include "cli/itinerary.hpp"
#include "cli/job.hpp"

namespace kw::cli {

/// Streams a command's job, as often as it is asked to.
class StreamedRun {
 public:
  /// Returns the time of the whole job, with its copies.
  Milliseconds launch(const RunCommand& command, const Bridge& bridge, const Kernel& kernel,
                      std::span<const Argument> arguments, Itinerary& itinerary);

  /// Of the last launch.
  [[nodiscard]] std::string as_json() const;

 private:
  StreamResult result_;
};

}  // namespace kw::cli
