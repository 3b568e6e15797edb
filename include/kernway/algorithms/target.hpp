#pragma once

#include <memory>

#include <kernway/bridge/bridge.hpp>
#include <kernway/runtime/device.hpp>
#include <kernway/runtime/module.hpp>
#include <kernway/runtime/queue.hpp>

namespace kw {

namespace detail {
struct TargetState;
}  // namespace detail

/// Where an algorithm or a query runs. Pass a kw::Device, a kw::Queue or a kw::Bridge in its place.
class Target {
 public:
  // NOLINTBEGIN(*-explicit-*): each is a target as it stands.
  Target(const Device& device) : Target(device.default_queue()) {}
  Target(const Queue& queue) : Target(queue, KW_DETAIL_COMPILER) {}
  Target(const Bridge& bridge) : Target(bridge, KW_DETAIL_COMPILER) {}
  // NOLINTEND(*-explicit-*)
  /// Moving copies, so that no handle is ever empty.
  Target(const Target&) = default;
  Target& operator=(const Target&) = default;

 private:
  friend struct detail::Access;

  Target() = default;
  Target(const Queue& queue, const char* packaged_compiler);
  Target(const Bridge& bridge, const char* packaged_compiler);

  std::shared_ptr<const detail::TargetState> state_;
};

/// The same target, on which algorithms run Kernway's own kernels even where a vendor's library is present.
Target without_libraries(const Target& target);

}  // namespace kw
