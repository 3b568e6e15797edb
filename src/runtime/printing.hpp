#pragma once

#include <atomic>
#include <string_view>

namespace kw::detail {

/// Takes the printf output that no sink does, in place of stdout. It is for a language with an output stream
/// of its own.
inline std::atomic<void (*)(std::string_view)> standard_printer = nullptr;

}  // namespace kw::detail
