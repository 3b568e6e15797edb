#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "bridge/routing/route.hpp"
#include "runtime/catalog.hpp"

namespace kw::detail {

/// A bridge's devices, in order. A provider starts only when a launch gets that far, since drivers are slow
/// to load. Any thread may use it, without the runtime's lock.
class Chain {
 public:
  /// The options name the devices, unless some are given. Throws kw::Error if there is none.
  Chain(BridgeCore& core, std::span<const Device> given);

  [[nodiscard]] Route& first() const { return *first_; }
  /// Null at the end.
  Route* after(Route& route);
  Route* find(const Device& device);
  /// The names at the end that have no device.
  std::vector<Detour> unavailable_last();

 private:
  struct Source {
    std::string name;
    /// Only the best of its devices, which can be found without starting every provider.
    bool is_best = false;
  };

  void list_sources();
  void extend();
  void append(DeviceState& device);
  std::vector<DeviceState*> devices_of(const Source& source);

  BridgeCore& core_;
  Scope scope_;
  std::vector<Source> sources_;
  Route* first_ = nullptr;
  std::atomic<bool> is_complete_ = false;

  std::mutex extending_;
  std::size_t next_source_ = 0;
  std::deque<Route> routes_;
  std::vector<Detour> unavailable_;
};

}  // namespace kw::detail
