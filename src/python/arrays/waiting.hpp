// Calls that block inside the library. Make them with the GIL; the function then runs without it, and what it
// throws is thrown again.
//
// The main thread must stay free for Python's signal handlers, so there the function runs on another thread,
// which costs some 10 us. If a handler raises, as that of Ctrl-C does, nanobind::python_error is thrown.
#pragma once

#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

namespace kw::python {

/// For work that launches kernels or waits for them. After a signal those are cancelled, its further launches
/// throw, and `stop` is called without the GIL. This returns only when `work` has, so that may refer to
/// locals.
void run_or_stop(const std::function<void()>& work, const std::function<void()>& stop = {});

/// For a wait that nothing can end early, such as that for a silo. After a signal `work` goes on by itself,
/// so it must own all that it uses, and nothing of Python's.
void run_or_leave(std::function<void()> work);

/// For work that is sure to end soon. It runs on the calling thread.
void run_briefly(const std::function<void()>& work);

/// Whether Python runs the handlers of signals on this thread.
bool takes_signals();
/// Whether this thread works in that one's place.
bool is_deputy();

/// Like run_or_stop, and returns the result.
template <class Work>
auto interruptibly(Work&& work, const std::function<void()>& stop = {}) {
  if constexpr (std::is_void_v<decltype(work())>) {
    run_or_stop(std::ref(work), stop);
  } else {
    std::optional<decltype(work())> result;
    run_or_stop([&] { result.emplace(work()); }, stop);
    return std::move(result).value();
  }
}

}  // namespace kw::python
