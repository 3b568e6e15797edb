#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "bridge/recovery/entry.hpp"

namespace kw::detail {

/// Stand-ins for the buffers that replays use, so that a replay can fail without harming anything. It knows
/// what they hold, which saves copying weights for each replay and downloading between the launches of a
/// chain.
class Workbench {
 public:
  [[nodiscard]] bool holds(const LoggedUse& use, const Range& range, Version version) const;

  /// Puts the entry's inputs in place, and returns its uses. Each input is here already, or can be read.
  std::vector<BufferUse> set_up(const Entry& entry);
  /// One of these follows its launch.
  void keep_output(const Entry& entry);
  void drop_output(const Entry& entry);

  /// Brings the output to the host. Throws kw::DeviceError if that fails.
  std::vector<Piece> collect(const Entry& entry);
  void clear() { stand_ins_.clear(); }

 private:
  struct StandIn {
    UntypedBuffer buffer;
    /// Each runs up to the next.
    std::map<std::size_t, Version> versions_by_begin{{0, 0}};

    void mark(const Range& range, Version version);
    [[nodiscard]] BufferUse use(const LoggedUse& logged) const;
  };

  std::map<std::uint64_t, StandIn> stand_ins_;
};

}  // namespace kw::detail
