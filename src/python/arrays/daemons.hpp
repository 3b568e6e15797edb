#pragma once

#include <functional>

namespace kw::python {

/// Runs work of a thread other than the main one, without the GIL. The library finishes its queues when the
/// process exits, and Python does not wait for a daemon thread; so if the work outlasts Python, its launches
/// are cancelled.
void run_until_exit(const std::function<void()>& work);

void bind_daemons();

}  // namespace kw::python
