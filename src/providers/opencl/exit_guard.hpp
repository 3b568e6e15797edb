// Drivers load after the runtime, so at exit their destructors run before it drains its queues.
#pragma once

#include "providers/opencl/api.hpp"

namespace kw::providers::opencl {

class Context;

/// Makes the exit finish a queue's commands before the drivers' destructors run.
class ExitGuard {
 public:
  ExitGuard(const Context& context, cl_command_queue queue);
  ExitGuard(const ExitGuard&) = delete;
  ExitGuard& operator=(const ExitGuard&) = delete;
  ~ExitGuard();

 private:
  static void finish_all();

  const Context& context_;
  cl_command_queue queue_;
};

/// The exit has reached the drivers, whose compilers may be gone.
bool drivers_are_ending();

/// Throws kw::DeviceError in a child of the process that first called it, since drivers' threads and locks
/// do not survive a fork.
void claim_drivers_for_this_process();

}  // namespace kw::providers::opencl
