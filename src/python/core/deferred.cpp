#include "python/core/deferred.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <deque>
#include <mutex>
#include <string>
#include <thread>

#include "runtime/printing.hpp"

namespace kw::python {
namespace {

/// A function, or else text for sys.stdout.
struct Deferred {
  std::function<void()> function;
  std::string text;
};

struct Backlog {
  std::mutex mutex;
  std::deque<Deferred> entries;
  bool has_outlived_python = false;
  /// With the one that is running, so that no wait returns before its output is written.
  std::atomic<std::size_t> unfinished = 0;
  /// Held while entries run. It is waited for without the GIL.
  std::recursive_mutex running;
  /// Once it is set, no other thread runs entries, since Python would end it in the midst of one.
  std::atomic<std::thread::id> exiting_thread{std::thread::id()};
};

/// Never destroyed. The child of a fork starts with a new one.
Backlog* backlog = nullptr;
std::terminate_handler earlier_terminate = nullptr;

void print_directly(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

/// The library finishes its queues only when the process exits, and there is no sys.stdout by then.
void outlive_python() {
  const std::lock_guard lock(backlog->mutex);
  backlog->has_outlived_python = true;
  for (const Deferred& entry : backlog->entries) print_directly(entry.text);
}

void defer_text(std::string_view text) {
  const std::lock_guard lock(backlog->mutex);
  if (backlog->has_outlived_python) return print_directly(text);
  if (backlog->entries.empty() || backlog->entries.back().function) {
    backlog->entries.emplace_back();
    ++backlog->unfinished;
  }
  backlog->entries.back().text += text;
}

void run_entry(const Deferred& entry) {
  try {
    if (entry.function) return entry.function();
    const nb::object stream = nb::module_::import_("sys").attr("stdout");
    if (!stream.is_none()) stream.attr("write")(text_object(entry.text));
  } catch (nb::python_error& error) {
    raise_later(error, "Kernway's delivery of printf output or telemetry");
  }
}

void run_entries(Backlog& own) {
  // Those that come meanwhile are left, or a kernel that prints for ever would keep this thread.
  for (std::size_t left = own.unfinished; left > 0; --left) {
    std::unique_lock lock(own.mutex);
    if (own.entries.empty()) return;
    const Deferred entry = std::move(own.entries.front());
    own.entries.pop_front();
    lock.unlock();
    run_entry(entry);
    --own.unfinished;
  }
}

bool may_run_entries(const Backlog& own) {
  const std::thread::id exiting = own.exiting_thread;
  return exiting == std::thread::id() || exiting == std::this_thread::get_id();
}

/// It comes back empty if Python has begun to exit meanwhile.
std::unique_lock<std::recursive_mutex> take_turn(Backlog& own) {
  std::unique_lock turn(own.running, std::try_to_lock);
  if (!turn) {
    const nb::gil_scoped_release unlocked;
    turn.lock();
    // This thread may never get the GIL back.
    if (!may_run_entries(own)) turn.unlock();
  }
  return turn;
}

// Before 3.14, Python ends a daemon thread that wants the GIL at exit by unwinding it, which C++ answers with
// std::terminate. Later versions let the thread sleep, and so does this.
[[noreturn]] void park_or_terminate() {
  const bool is_daemon = Py_IsInitialized() == 0 && std::this_thread::get_id() != backlog->exiting_thread;
  if (!is_daemon || std::current_exception()) earlier_terminate();
  for (;;) ::pause();
}

void prepare_for_exit() {
  if (backlog->exiting_thread.exchange(std::this_thread::get_id()) == std::thread::id() && !earlier_terminate)
    earlier_terminate = std::set_terminate(park_or_terminate);
  const auto turn = take_turn(*backlog);
  run_entries(*backlog);
}

}  // namespace

void defer(std::function<void()> function) {
  const std::lock_guard lock(backlog->mutex);
  backlog->entries.push_back({.function = std::move(function)});
  ++backlog->unfinished;
}

void run_deferred() noexcept {
  Backlog& own = *backlog;
  if (own.unfinished == 0 || !may_run_entries(own)) return;
  const nb::error_scope pending_error;
  if (const auto turn = take_turn(own)) run_entries(own);
}

void raise_later(nb::python_error& error, const char* context) noexcept {
  error.matches(PyExc_KeyboardInterrupt) ? PyErr_SetInterrupt() : error.discard_as_unraisable(context);
}

std::shared_ptr<const nb::object> hold(nb::handle object) {
  return {new nb::object(nb::borrow(object)), [](const nb::object* held) { defer([held] { delete held; }); }};
}

std::function<void(std::string_view)> printf_sink_from(nb::handle callable) {
  if (callable.is_none()) return {};
  if (PyCallable_Check(callable.ptr()) == 0) throw_type_error("the sink must be callable, or None");
  return [sink = hold(callable)](std::string_view text) {
    defer([sink, text = std::string(text)] { (*sink)(text_object(text)); });
  };
}

void bind_deferred(nb::module_& module) {
  backlog = new Backlog;
  ::pthread_atfork(nullptr, nullptr, [] { backlog = new Backlog; });
  Py_AtExit(outlive_python);
  detail::standard_printer = defer_text;
  module.def("run_deferred", [] { run_deferred(); });
  nb::module_::import_("atexit").attr("register")(nb::cpp_function([] { prepare_for_exit(); }));
}

}  // namespace kw::python
