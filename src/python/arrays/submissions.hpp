// Launches that were submitted with borrowed arrays, and have not yet given them back. The GIL guards them.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include <nanobind/nanobind.h>
#include <kernway/runtime/event.hpp>

#include "python/arrays/loans.hpp"

namespace kw::python {

/// Returns what kw.Event needs to end the loans: a _kernway.Submission. `line` is that of Loans::open.
nanobind::object keep_until_finished(Event event, std::unique_ptr<Loans> loans,
                                     const detail::DeviceState* line);

bool has_submissions();

/// Finishes the submissions that conflict with a call, unless the line keeps the two in order.
void wait_for_conflicts(std::span<const Footprint> footprints, const detail::DeviceState* line);

}  // namespace kw::python
