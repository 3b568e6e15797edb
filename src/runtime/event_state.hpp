#pragma once

#include <chrono>

#include <kernway/runtime/launch_report.hpp>

namespace kw::detail {

/// What a kw::Event stands for. Call it without the runtime's lock.
class EventState {
 public:
  virtual ~EventState() = default;

  [[nodiscard]] virtual bool ready() = 0;
  virtual void wait() = 0;
  /// Waits without throwing, and so leaves the error for others to find.
  virtual void settle() = 0;
  virtual bool cancel() = 0;
  [[nodiscard]] virtual std::chrono::nanoseconds duration() = 0;
  [[nodiscard]] virtual LaunchReport report() = 0;

 protected:
  /// What wait() throws; null if nothing.
  std::exception_ptr error_of_waiting() {
    try {
      wait();
      return nullptr;
    } catch (...) {
      return std::current_exception();
    }
  }
};

}  // namespace kw::detail
