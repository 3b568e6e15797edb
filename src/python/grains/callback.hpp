// Python functions that a silo's threads call. They take the GIL, so whoever calls a silo must release it.
#pragma once

#include <functional>

#include "python/core/errors.hpp"

namespace kw::python {

/// Takes the GIL for a clock or a migration, for which the silo's own thread waits.
void hold_up_silo(const std::function<void()>& call);

/// Throws kw::Error within hold_up_silo, where a wait for the silo would never end.
void refuse_if_holding_up_silo();

}  // namespace kw::python
