// C++ exceptions as those of kernway._errors. Throwing a kw::Error out of a bound function is enough.
#pragma once

#include <exception>
#include <string>
#include <string_view>

#include <nanobind/nanobind.h>

namespace kw::python {

namespace nb = nanobind;

void bind_errors(nb::module_& module);

/// The Python exception for any C++ one, not raised. None for null.
nb::object exception_object(const std::exception_ptr& error);

/// Raises kw.ArgumentTypeError, which is a TypeError.
[[noreturn]] void throw_type_error(const std::string& message);
/// Raises kw.ArgumentError, which is a ValueError.
[[noreturn]] void throw_value_error(const std::string& message);

/// Bytes that are not UTF-8, as a message may quote them from a file, are replaced.
nb::str text_object(std::string_view text);
/// As os.fsdecode.
nb::str path_object(const std::string& path);

}  // namespace kw::python
