#pragma once

#include <array>
#include <csignal>
#include <functional>

namespace kw::cli {

/// Runs `command` in a child process and returns its exit status. If the child crashes or the system kills
/// it, which no handler could report, this throws a kw::Error, which for a crash ends with `crash_advice`.
int run_supervised(const std::function<int()>& command, const char* crash_advice);

/// The signals by which a user asks a program to stop.
inline constexpr std::array stop_signals = {SIGHUP, SIGINT, SIGTERM};

/// Holds back the stop signals while it lives, so that temporary files can be removed first.
class DeferredStop {
 public:
  DeferredStop();
  DeferredStop(const DeferredStop&) = delete;
  DeferredStop& operator=(const DeferredStop&) = delete;
  ~DeferredStop();

  static void throw_if_requested();

 private:
  std::array<void (*)(int), stop_signals.size()> previous_{};
};

}  // namespace kw::cli
