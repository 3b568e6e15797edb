#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <string>
#include <vector>

#include <kernway/algorithms/target.hpp>

namespace kw {

/// What some algorithms or queries did.
struct Explanation {
  struct Launch {
    /// The algorithm, or the stage of the query, that it belongs to.
    std::string stage;
    std::string kernel;
    /// The filters and maps inside it, such as `where, select`.
    std::string fused;
    std::uint64_t items = 0;
    /// The whole size of the buffers that it reads, and of those that it writes.
    std::uint64_t bytes_read = 0;
    std::uint64_t bytes_written = 0;
    /// The vendor's library that ran in the kernel's place, if any.
    std::string library{};
  };

  /// The one that the work was planned for.
  std::string device;
  std::vector<Launch> launches;
  /// Of results and temporary buffers, whether or not they existed at one time.
  std::uint64_t bytes_allocated = 0;
  /// Counts, and results that are returned as values.
  std::uint64_t bytes_read_by_host = 0;
  /// Copied to and from the device's own memory meanwhile, by any thread.
  std::uint64_t bytes_uploaded = 0;
  std::uint64_t bytes_downloaded = 0;
};

/// A table for people, whose form may change.
std::string to_string(const Explanation& explanation);
std::ostream& operator<<(std::ostream& stream, const Explanation& explanation);

/// Calls `work` with a target that runs algorithms and queries as `target` does, and records them. It is for
/// one thread at a time.
Explanation explain(const Target& target, const std::function<void(const Target&)>& work);

}  // namespace kw
