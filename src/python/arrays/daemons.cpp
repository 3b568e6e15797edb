#include "python/arrays/daemons.hpp"

#include <pthread.h>

#include <chrono>
#include <mutex>
#include <thread>
#include <vector>

#include <nanobind/nanobind.h>

#include "runtime/interruption.hpp"

namespace kw::python {
namespace {

// Cancelling also hits the launches ahead, so calls that end by themselves get the time to.
constexpr auto patience_with_daemons = std::chrono::milliseconds(200);
// Long enough for an Interruption to use force. Some waits are for no launch at all.
constexpr auto longest_delay_of_exit = std::chrono::seconds(2);

struct RunningCalls {
  std::mutex mutex;
  std::vector<detail::Interruption*> interruptions;
};

/// Never destroyed. The child of a fork starts with a new one.
RunningCalls* running_calls = nullptr;

class RunningCall {
 public:
  RunningCall() {
    const std::lock_guard lock(all_.mutex);
    all_.interruptions.push_back(&interruption);
  }
  RunningCall(const RunningCall&) = delete;
  RunningCall& operator=(const RunningCall&) = delete;
  ~RunningCall() {
    const std::lock_guard lock(all_.mutex);
    std::erase(all_.interruptions, &interruption);
  }

  detail::Interruption interruption;

 private:
  RunningCalls& all_ = *running_calls;
};

void stop_running_calls() {
  for (const auto start = std::chrono::steady_clock::now();;
       std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    const auto waited = std::chrono::steady_clock::now() - start;
    const std::lock_guard lock(running_calls->mutex);
    if (running_calls->interruptions.empty() || waited > longest_delay_of_exit) return;
    if (waited < patience_with_daemons) continue;
    for (detail::Interruption* each : running_calls->interruptions) each->press();
  }
}

}  // namespace

void run_until_exit(const std::function<void()>& work) {
  RunningCall call;
  const detail::Interruption::Scope scope(call.interruption);
  work();
}

void bind_daemons() {
  running_calls = new RunningCalls;
  ::pthread_atfork(nullptr, nullptr, [] { running_calls = new RunningCalls; });
  Py_AtExit(stop_running_calls);
}

}  // namespace kw::python
