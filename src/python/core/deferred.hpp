// Python code that the library's threads want run: kernels' printf, and telemetry's sinks. Those threads
// never take the GIL, since they may hold locks that its owner wants, and may outlive the interpreter.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "python/core/errors.hpp"

namespace kw::python {

/// From any thread. The function runs, and is destroyed, with the GIL.
void defer(std::function<void()> function);

/// Runs what has been deferred, in order. Call it with the GIL after every wait, also one that failed, and
/// now and then during a long one. It is one atomic load if there is nothing.
void run_deferred() noexcept;

/// Where nothing may throw: a KeyboardInterrupt is raised again soon, and any other error is printed.
void raise_later(nb::python_error& error, const char* context) noexcept;

/// A reference that any thread may copy or drop.
std::shared_ptr<const nb::object> hold(nb::handle object);

/// For redirect_printf. None gives an empty function.
std::function<void(std::string_view)> printf_sink_from(nb::handle callable);

void bind_deferred(nb::module_& module);

}  // namespace kw::python
