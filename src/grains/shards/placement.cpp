#include "grains/shards/placement.hpp"

#include <algorithm>
#include <map>

#include "bridge/core.hpp"
#include "runtime/access.hpp"
#include "runtime/lock.hpp"

namespace kw::detail {
namespace {

/// Adds to the shards that the device has in this process, and returns them.
std::int64_t count_shards(const Seat& seat, std::int64_t more) {
  // A static silo may close after any other static is gone.
  static auto& shards = *new std::map<const DeviceState*, std::int64_t>;
  const Lock lock = lock_runtime();
  return shards[&seat.route.state] += more;
}

/// Free memory for each shard, less for a device that others keep busy. Empty if it has no room or is broken.
std::optional<double> appeal_of(const Seat& seat, std::uint64_t bytes) {
  try {
    const DeviceSensors sensors = seat.route.device.sensors();
    const std::uint64_t total = seat.route.device.capabilities().global_memory_size;
    const std::uint64_t free =
        sensors.free_memory_bytes
            ? *sensors.free_memory_bytes + seat.route.device.memory_statistics().bytes_pooled
            : total - std::min(total, seat.bytes);
    if (total != 0 && free < bytes) return std::nullopt;
    return static_cast<double>(free + 1) * (1 - sensors.utilization.value_or(0) / 2) /
           static_cast<double>(1 + count_shards(seat, 0));
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

const Queue& Seat::queue() {
  if (!open_queue) open_queue = route.new_queue();
  return *open_queue;
}

bool Seat::is_short_of_memory() const {
  const std::uint64_t total = route.device.capabilities().global_memory_size;
  return total != 0 && bytes > total / 2;
}

Placement::Placement(const Bridge& bridge, Trouble& trouble)
    : options(bridge.options()), trouble(trouble), core_(*Access::state(bridge)->core) {}

Seat& Placement::seat_of(Route& route) {
  const auto known = std::ranges::find_if(seats_, [&](const Seat& seat) { return &seat.route == &route; });
  return known != seats_.end() ? *known : seats_.emplace_back(route);
}

Seat& Placement::first() { return seat_of(core_.chain.first()); }

bool Placement::works(Seat& seat, const KernelState* kernel) {
  if (kernel != nullptr) return !seat.unsupported.contains(kernel) && !seat.route.obstacle_to(*kernel);
  try {
    if (seat.route.state.is_isolated) seat.route.revive();
  } catch (const Error&) {
    return false;
  }
  return seat.route.is_available();
}

Seat* Placement::choose(const KernelState* kernel, std::uint64_t bytes, std::span<Seat* const> excluded) {
  Seat* best = nullptr;
  double best_appeal = 0;
  std::int64_t passed = 0;
  for (Route* route = &core_.chain.first(); route != nullptr; route = core_.chain.after(*route)) {
    if (best != nullptr && route->state.provider != best->route.state.provider) break;
    const bool ends_the_chain = options.fallback_to_cpu && route->state.provider == "cpu";
    if (passed >= options.max_devices && !ends_the_chain) continue;
    passed += route->is_available() ? 1 : 0;
    Seat& seat = seat_of(*route);
    if (std::ranges::count(excluded, &seat) != 0 || !works(seat, kernel)) continue;
    // There is only one, and to look further would start the other providers.
    if (seat.is_host) return &seat;
    if (const std::optional<double> appeal = appeal_of(seat, bytes); appeal && *appeal > best_appeal) {
      best = &seat;
      best_appeal = *appeal;
    }
  }
  return best;
}

Seat* Placement::last_resort(const KernelState* kernel) {
  Route* const start = last_resort_ != nullptr ? last_resort_ : &core_.chain.first();
  Route* route = start;
  do {
    route = core_.chain.after(*route);
    if (route == nullptr) route = &core_.chain.first();
    Seat& seat = seat_of(*route);
    if (route->state.is_closed() || seat.unsupported.contains(kernel)) continue;
    try {
      route->revive();
      last_resort_ = route;
      return &seat;
    } catch (const Error&) {
      continue;  // Its breaker has the reason.
    }
  } while (route != start);
  return nullptr;
}

void Placement::enter(const Seat& seat) { count_shards(seat, 1); }

void Placement::leave(const Seat& seat, bool has_failed) {
  const DeviceState& state = seat.route.state;
  if (count_shards(seat, -1) > 0 || has_failed || state.is_closed() || state.is_lost()) return;
  try {
    seat.route.device.reset(ResetOptions::grain_deactivation());
  } catch (const Error&) {
    return;  // It only frees resources, and other work on the device may outlast its timeout.
  }
}

void Placement::release() {
  for (Seat& seat : seats_) seat.open_queue.reset();
}

}  // namespace kw::detail
