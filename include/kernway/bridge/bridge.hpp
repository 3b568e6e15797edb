#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <kernway/bridge/health.hpp>
#include <kernway/bridge/loading.hpp>
#include <kernway/bridge/options.hpp>
#include <kernway/runtime/device.hpp>

namespace kw {
namespace detail {
class BridgeState;
}  // namespace detail

/// Launches like kw::Device, on the first working device of a chain. A launch that a device fails is tried
/// again, there or further down, and takes effect exactly once. A shared handle that any thread may use.
/// Dropping it neither waits nor cancels, and its buffers and events can still recover.
class Bridge : public detail::Launcher<Bridge, Event> {
 public:
  Bridge() : Bridge(BridgeOptions{}) {}
  /// Throws kw::Error if an option is out of range, or if the chain has no device.
  explicit Bridge(const BridgeOptions& options);
  /// Moving copies, so that no handle is ever empty.
  Bridge(const Bridge&) = default;
  Bridge& operator=(const Bridge&) = default;

  [[nodiscard]] const BridgeOptions& options() const noexcept;
  /// The whole chain, in order.
  [[nodiscard]] std::vector<Device> devices() const;

  /// Reads a file's bytes, as they are, into a new buffer on the first working device, and waits for that.
  /// Throws kw::Error if the file is at fault. If the device is, the buffer stays on the host.
  template <class T>
  [[nodiscard]] Loaded<T> load(const std::filesystem::path& path, const FileRange& range = {}) const {
    Loaded<T> loaded;
    loaded.report = load_elements(path, range, sizeof(T), [&](std::size_t count) {
      loaded.buffer = Buffer<T>(count);
      return loaded.buffer.untyped();
    });
    return loaded;
  }

  /// Waits for every launch so far. Throws, once, the earliest error whose event nobody has waited for.
  void synchronize() const;
  /// Like Device::redirect_printf, for this bridge's launches.
  void redirect_printf(std::function<void(std::string_view)> sink) const;

  /// Resets each device that the bridge has used, as BridgeOptions::reset says, and closes its breakers.
  /// The launches that this cancels are not tried again.
  std::vector<ResetResult> reset() const;
  std::vector<ResetResult> reset(const ResetOptions& options) const;

  /// It waits for no device.
  [[nodiscard]] HealthSnapshot health() const;
  /// In Prometheus's text format; empty unless `enable_metrics` is set. It opens no device.
  [[nodiscard]] std::string metrics() const;
  /// The latest launches as Chrome trace JSON, which Perfetto opens. Throws kw::Error unless
  /// `enable_profiling` is set.
  [[nodiscard]] std::string profile() const;

 private:
  friend Launcher;
  friend struct detail::Access;

  explicit Bridge(std::shared_ptr<detail::BridgeState> state) : state_(std::move(state)) {}

  Event submit(const Kernel& kernel, const LaunchShape& shape, std::span<const Argument> arguments) const;
  LoadReport load_elements(const std::filesystem::path& path, const FileRange& range,
                           std::size_t element_size,
                           const std::function<UntypedBuffer(std::size_t)>& make_buffer) const;

  std::shared_ptr<detail::BridgeState> state_;
};

}  // namespace kw
