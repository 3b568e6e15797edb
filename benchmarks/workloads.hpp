#pragma once

#include <functional>
#include <span>
#include <string_view>

#include <kernway/kernway.hpp>

#include "peer.hpp"

namespace bench {

/// A workload with its data. Kernway and the peers run on the very same memory.
struct Contest {
  /// Gives the output its starting content.
  std::function<void()> reset;
  /// Each returns when the work is done.
  std::function<void(const kw::Device&)> run_kernway;
  std::function<void(const Peer&)> run_peer;
  /// Throws unless the output is that of one run after a reset.
  std::function<void()> check;
};

struct Workload {
  std::string_view name;
  std::string_view size;
  Contest (*prepare)();
};

std::span<const Workload> all_workloads();

}  // namespace bench
