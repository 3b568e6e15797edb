#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <set>
#include <span>

#include <kernway/bridge/bridge.hpp>

#include "bridge/routing/route.hpp"
#include "grains/trouble.hpp"

namespace kw::detail {

/// One device of the bridge's chain, as a silo uses it.
struct Seat {
  explicit Seat(Route& route) : route(route) {}

  Route& route;
  /// Its kernels work on the host's own memory, which outlasts any fault.
  const bool is_host = route.device.provider() == "cpu" && !route.device.is_isolated();
  /// Of the silo's active grains here.
  std::uint64_t bytes = 0;
  std::set<const KernelState*> unsupported;
  std::optional<Queue> open_queue;

  /// Throws kw::Error if the device does not open.
  const Queue& queue();
  /// Whether grains should be evicted to leave room for batches, growth, and the rest of the program.
  [[nodiscard]] bool is_short_of_memory() const;
};

/// Chooses devices for a silo's shards. It shares the bridge's breakers and probes. For the silo's thread.
class Placement {
 public:
  Placement(const Bridge& bridge, Trouble& trouble);

  const BridgeOptions& options;
  Trouble& trouble;

  [[nodiscard]] Seat& first();
  /// Of the first provider that has a device for `bytes` more, the device with the most free memory for its
  /// load. Null if there is none. `kernel` may be null, for a shard that runs many.
  Seat* choose(const KernelState* kernel, std::uint64_t bytes, std::span<Seat* const> excluded = {});
  /// The next device, in turn, that opens at all. Null if there is none.
  Seat* last_resort(const KernelState* kernel);
  static bool works(Seat& seat, const KernelState* kernel);

  /// These count the shards of all silos in the process. A device is reset when its last one leaves, unless
  /// it `has_failed`, which the bridge's probes see to.
  static void enter(const Seat& seat);
  static void leave(const Seat& seat, bool has_failed);

  void release();

 private:
  Seat& seat_of(Route& route);

  BridgeCore& core_;
  std::list<Seat> seats_;
  Route* last_resort_ = nullptr;
};

}  // namespace kw::detail
