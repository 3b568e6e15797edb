#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include <kernway/providers/provider.hpp>
#include "runtime/failure.hpp"

namespace kw::detail {

using PrintSink = std::function<void(std::string_view)>;

/// What all handles to one device share. It lives as long as the process.
class DeviceState {
 public:
  /// `source` has counted its devices. Nothing is asked of it yet.
  static DeviceState& create(std::string provider, providers::Provider& source, std::size_t index);

  const std::string provider;
  const std::size_t index;
  const std::string id;

  /// Why it can run no kernel at all; empty if it can.
  std::string defect() { return description().defect; }

  /// Sets the three members below.
  void open();
  std::unique_ptr<providers::Executor> executor;
  std::unique_ptr<providers::Queue> queue;
  providers::Limits limits;

  /// Guarded by the scheduler's mutex.
  providers::Ticket last_ticket = 0;
  std::shared_ptr<const PrintSink> print_sink;

  /// Keeps the printf calls of this device's kernels apart.
  std::mutex print_mutex;

  /// Asked of the device on first use, since that is slow and most programs never look.
  const providers::Description& description();

  /// Keeps the failure for Device::synchronize.
  void remember(std::shared_ptr<Failure> failure);
  /// Removes the earliest failure whose event nobody has waited for. Null if there is none.
  std::shared_ptr<Failure> take_failure();

 private:
  DeviceState(std::string provider, providers::Provider& source, std::size_t index);

  providers::Provider& source_;
  std::once_flag opened_;
  std::once_flag described_;
  providers::Description description_;

  std::mutex failures_mutex_;
  std::deque<std::shared_ptr<Failure>> failures_;
};

}  // namespace kw::detail
