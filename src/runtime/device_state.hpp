#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "providers/provider.hpp"
#include "runtime/failure.hpp"

namespace kw::detail {

using PrintSink = std::function<void(std::string_view)>;

/// What all handles to one device share. It lives as long as the process.
class DeviceState {
 public:
  DeviceState(std::string provider, std::size_t index, std::unique_ptr<providers::Executor> executor);

  const std::string provider;
  const std::string id;
  const std::unique_ptr<providers::Executor> executor;
  const providers::Limits limits;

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
  std::once_flag described_;
  providers::Description description_;

  std::mutex failures_mutex_;
  std::deque<std::shared_ptr<Failure>> failures_;
};

}  // namespace kw::detail
