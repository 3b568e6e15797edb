// Python's view of the types of kernels. All of it needs the GIL.
//
// Python code gets an ir::Layout as a _kernway.Layout (nanobind::cast makes one), whose `dtype`, `pack` and
// `unpack` are the functions below.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include <nanobind/nanobind.h>

#include "ir/layout.hpp"

namespace kw::python {

/// A struct is a structured dtype with its padding, an array a subarray, an enum its integer, and a union
/// raw bytes. It is slow, so keep the result.
nanobind::object dtype_of(const ir::Layout& layout);

/// Takes a number, an enumerator's name, a dict of fields, a sequence, an object with the fields as
/// attributes, a NumPy scalar or record, or the bytes of a union. `bytes` has the layout's size, and its
/// padding becomes zero. Raises a kw.Error that is also a TypeError or a ValueError, and whose message starts
/// with `what`, such as "argument 'a' of kernel 'saxpy'".
void pack(nanobind::handle value, const ir::Layout& layout, std::span<std::byte> bytes,
          std::string_view what);

/// A bool, an int or a float; an enumerator's name, or its int if it has none; a list for an array, a dict
/// for a struct and bytes for a union.
nanobind::object unpack(std::span<const std::byte> bytes, const ir::Layout& layout);

}  // namespace kw::python
