#pragma once

#include <exception>
#include <optional>

namespace kw::detail {

/// A copy of the error, if it is of that type.
template <class Exception>
std::optional<Exception> error_as(const std::exception_ptr& error) {
  try {
    if (error) std::rethrow_exception(error);
  } catch (const Exception& found) {
    return found;
  } catch (...) {
    return std::nullopt;
  }
  return std::nullopt;
}

}  // namespace kw::detail
