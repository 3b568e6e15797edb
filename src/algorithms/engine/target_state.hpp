#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <variant>

#include <kernway/algorithms/explanation.hpp>
#include <kernway/algorithms/target.hpp>

namespace kw::detail {

/// Which form of an algorithm suits a device. Either is right on any, since a bridge may move a launch.
enum class Style : std::uint8_t {
  chunks,  ///< A few threads with caches and vectors.
  tiles,   ///< Many groups with shared memory.
};

struct TargetState {
  std::variant<Queue, Bridge> launcher;
  const char* packaged_compiler;
  /// In place of the device's own, so that tests can run each on any device.
  std::optional<Style> style{};
  /// Is told of the work, if it is set.
  std::shared_ptr<Explanation> explanation{};
  bool uses_libraries = true;
};

/// The queue's device, or the first that the bridge would use now.
Device device_of(const TargetState& target);

Target with_style(const Target& target, Style style);

}  // namespace kw::detail
