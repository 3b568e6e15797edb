#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include <kernway/runtime/module.hpp>

#include "providers/resident.hpp"
#include "runtime/device_state.hpp"

namespace kw::detail {

/// A resident kernel with its memory on one device. It is in no queue, so nothing that waits for queued work,
/// times it or probes the device sees it. A reset that unloads code, a reopening and the program's exit give
/// it notice, and wait until it is destroyed.
///
/// One thread makes, uses and destroys it, without the runtime's lock. Its calls are those of
/// providers::Resident.
class Residence final : private Tenant, private providers::Observer {
 public:
  /// Why that device keeps no kernel resident; empty if it can.
  static std::string obstacle_on(const DeviceState& device);

  /// Throws kw::Error, also while the device is being reset. `on_notice` is called on any thread, and must
  /// neither wait nor call the runtime. Without a sink the device's is used.
  Residence(DeviceState& device, Kernel kernel, const providers::ResidentLayout& layout,
            std::shared_ptr<const PrintSink> print_sink, std::function<void()> on_notice);
  Residence(const Residence&) = delete;
  Residence& operator=(const Residence&) = delete;
  ~Residence();

  [[nodiscard]] DeviceState& device() const { return device_; }
  [[nodiscard]] bool has_notice() const { return has_notice_; }

  [[nodiscard]] std::span<std::uint64_t> mailbox() const { return resident_->mailbox(); }
  void write_table(std::span<const std::uint64_t> table) const {
    device_.call([&] { resident_->write_table(table); });
  }
  [[nodiscard]] bool start() const {
    return device_.call([&] { return resident_->start(); });
  }
  [[nodiscard]] bool advance() const {
    return device_.call([&] { return resident_->advance(); });
  }
  void park() const { resident_->park(); }

  /// Any thread may call these two.
  [[nodiscard]] bool has_begun() const { return resident_->has_begun(); }
  /// Cancels the kernel, or else gives the device up.
  void stop_by_force() const;

 private:
  void give_notice() noexcept override;

  bool starting() noexcept override { return true; }
  void print(std::uint64_t site, const std::uint64_t* words) noexcept override;
  void finished(const providers::Outcome& /*outcome*/) noexcept override {}

  DeviceState& device_;
  const Kernel kernel_;
  std::shared_ptr<const PrintSink> print_sink_;
  const std::function<void()> on_notice_;
  std::atomic<bool> has_notice_ = false;
};

}  // namespace kw::detail
