#include "python/arrays/waiting.hpp"

#include <pthread.h>

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>

#include "platform/thread.hpp"
#include "providers/cpu/beacon.hpp"
#include "providers/cpu/host.hpp"
#include "python/arrays/daemons.hpp"
#include "python/core/deferred.hpp"
#include "runtime/interruption.hpp"

namespace kw::python {
namespace {

constexpr auto between_looks_for_signals = std::chrono::milliseconds(20);
// Longer would take a core from the kernel that is waited for.
constexpr auto spinning_before_sleep = std::chrono::microseconds(30);

thread_local bool this_thread_is_deputy = false;

/// A thread that blocks in the main thread's place.
class Deputy {
 public:
  /// Null if the system has no thread to spare. The GIL guards these two.
  static std::shared_ptr<Deputy> hire() {
    if (idle()) return std::exchange(idle(), nullptr);
    auto deputy = std::make_shared<Deputy>();
    try {
      providers::cpu::start_worker_thread([deputy] { deputy->serve(); }).detach();
    } catch (const std::system_error&) {
      return nullptr;
    }
    return deputy;
  }
  static void release(std::shared_ptr<Deputy> deputy) {
    if (idle()) return deputy->dismiss();
    idle() = std::move(deputy);
  }

  void start(std::function<void()> work) {
    work_ = std::move(work);
    is_busy_ = true;
    called_.signal();
  }

  /// Its thread ends after the present work.
  void dismiss() {
    is_dismissed_ = true;
    called_.signal();
  }

  [[nodiscard]] bool finishes_at_once() const {
    const auto end = std::chrono::steady_clock::now() + spinning_before_sleep;
    while (is_busy_ && std::chrono::steady_clock::now() < end) std::this_thread::yield();
    return !is_busy_;
  }

  [[nodiscard]] bool finishes_soon() {
    if (finishes_at_once()) return true;
    std::unique_lock lock(mutex_);
    return finished_.wait_for(lock, between_looks_for_signals, [&] { return !is_busy_; });
  }

  std::exception_ptr take_error() { return std::exchange(error_, nullptr); }

 private:
  /// Never destroyed. The child of a fork lacks the thread.
  static std::shared_ptr<Deputy>& idle() {
    static auto& deputy = []() -> auto& {
      ::pthread_atfork(nullptr, nullptr, [] { std::construct_at(&idle()); });
      return *new std::shared_ptr<Deputy>;
    }();
    return deputy;
  }

  void serve() {
    platform::name_this_thread("kernway-wait");
    this_thread_is_deputy = true;
    while (true) {
      const std::uint64_t seen = called_.count();
      const bool is_dismissed = is_dismissed_;
      if (is_busy_) do_work();
      if (is_dismissed) return;
      called_.spin_then_sleep(seen);
    }
  }

  void do_work() {
    try {
      std::exchange(work_, nullptr)();
    } catch (...) {
      error_ = std::current_exception();
    }
    std::unique_lock lock(mutex_);
    is_busy_ = false;
    lock.unlock();
    finished_.notify_one();
  }

  providers::cpu::Beacon called_;
  std::function<void()> work_;
  std::exception_ptr error_;
  std::atomic<bool> is_busy_ = false;
  std::atomic<bool> is_dismissed_ = false;
  std::mutex mutex_;
  std::condition_variable finished_;
};

/// Returns false, with Python's error set, if a signal's handler raised.
bool attend(Deputy& deputy) {
  while (true) {
    bool has_finished = false;
    {
      const nb::gil_scoped_release unlocked;
      has_finished = deputy.finishes_soon();
    }
    run_deferred();
    if (has_finished) return true;
    if (PyErr_CheckSignals() != 0) return false;
  }
}

void conclude(std::shared_ptr<Deputy> deputy) {
  const std::exception_ptr error = deputy->take_error();
  Deputy::release(std::move(deputy));
  if (error) std::rethrow_exception(error);
}

}  // namespace

bool takes_signals() {
  // The thread that forks becomes the child's main thread.
  thread_local bool is_main = platform::is_main_thread();
  [[maybe_unused]] static const int registered = ::pthread_atfork(nullptr, nullptr, [] { is_main = true; });
  return is_main;
}

bool is_deputy() { return this_thread_is_deputy; }

void run_briefly(const std::function<void()>& work) {
  std::exception_ptr error;
  try {
    const nb::gil_scoped_release unlocked;
    work();
  } catch (const std::exception&) {
    error = std::current_exception();
  }
  run_deferred();
  if (error) std::rethrow_exception(error);
}

void run_or_stop(const std::function<void()>& work, const std::function<void()>& stop) {
  if (!takes_signals()) return run_briefly([&] { run_until_exit(work); });
  std::shared_ptr<Deputy> deputy = Deputy::hire();
  if (!deputy) return run_briefly(work);
  detail::Interruption interruption;
  deputy->start([&] {
    const detail::Interruption::Scope scope(interruption);
    work();
  });
  if (attend(*deputy)) return conclude(std::move(deputy));

  {
    const nb::error_scope raised;
    // The work refers to this frame, so nothing may leave it early.
    [&]() noexcept {
      const nb::gil_scoped_release unlocked;
      interruption.press();
      if (stop) stop();
      while (!deputy->finishes_soon()) interruption.press();
    }();
    deputy->take_error();
    Deputy::release(std::move(deputy));
    run_deferred();
  }
  throw nb::python_error();
}

void run_or_leave(std::function<void()> work) {
  std::shared_ptr<Deputy> deputy = takes_signals() ? Deputy::hire() : nullptr;
  if (!deputy) return run_briefly(work);
  deputy->start(std::move(work));
  if (attend(*deputy)) return conclude(std::move(deputy));
  deputy->dismiss();
  throw nb::python_error();
}

}  // namespace kw::python
