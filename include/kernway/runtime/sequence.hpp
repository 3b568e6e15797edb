#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include <kernway/runtime/launcher.hpp>

namespace kw {

namespace detail {
struct RecorderState;
struct SequenceState;
}  // namespace detail

/// Launches that a queue can replay as one. It holds their values as they were recorded, and handles to their
/// buffers. A shared handle to something immutable, which belongs to no one device.
class Sequence {
 public:
  /// No launches.
  Sequence() = default;

  /// The number of launches.
  [[nodiscard]] std::size_t size() const noexcept;

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::SequenceState> state_;
};

/// Its `launch` checks and notes a launch, and runs nothing. A shared handle that any thread may use.
class Recorder : public detail::Launcher<Recorder, void> {
 public:
  Recorder();

  /// Returns the launches so far, and starts afresh.
  [[nodiscard]] Sequence finish() const;

 private:
  friend Launcher;

  void submit(const Kernel& kernel, const LaunchShape& shape, std::span<const Argument> arguments) const;

  std::shared_ptr<detail::RecorderState> state_;
};

}  // namespace kw
