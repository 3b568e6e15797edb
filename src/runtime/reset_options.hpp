#pragma once

#include <string_view>

#include <kernway/runtime/reset.hpp>

namespace kw::detail {

/// Throws kw::Error, naming the field that is out of range. `prefix` goes before that name.
void check_reset_options(const ResetOptions& options, std::string_view prefix = {});

}  // namespace kw::detail
