// A bridge's telemetry functions, given in Python.
#pragma once

#include <kernway/bridge/bridge.hpp>

#include "python/core/errors.hpp"

namespace kw::python {

/// Each is a callable or None.
void set_sinks(BridgeOptions& options, nb::handle log_sink, nb::handle span_sink, nb::handle capture_context);

/// Calls the bridge's `capture_context` for the launches that this thread makes next. The library cannot,
/// since another thread may launch in this one's place.
void capture_context_for(const Bridge& bridge);

}  // namespace kw::python
