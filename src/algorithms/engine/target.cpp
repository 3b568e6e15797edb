#include "algorithms/engine/target_state.hpp"
#include "bridge/steering.hpp"
#include "runtime/access.hpp"

namespace kw {

using detail::TargetState;

Target::Target(const Queue& queue, const char* packaged_compiler)
    : state_(std::make_shared<TargetState>(TargetState{queue, packaged_compiler})) {}

Target::Target(const Bridge& bridge, const char* packaged_compiler)
    : state_(std::make_shared<TargetState>(TargetState{bridge, packaged_compiler})) {}

Device detail::device_of(const TargetState& target) {
  const auto* bridge = std::get_if<Bridge>(&target.launcher);
  if (bridge == nullptr) return std::get<Queue>(target.launcher).device();
  const std::optional<Device> working = first_device_in_use(*bridge);
  return working ? *working : bridge->devices().front();
}

Target without_libraries(const Target& target) {
  const auto state = std::make_shared<TargetState>(*detail::Access::state(target));
  state->uses_libraries = false;
  return detail::Access::make<Target>(state);
}

Target detail::with_style(const Target& target, Style style) {
  const auto state = std::make_shared<TargetState>(*Access::state(target));
  state->style = style;
  return Access::make<Target>(state);
}

}  // namespace kw
