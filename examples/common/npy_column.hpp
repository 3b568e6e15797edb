// Borrows the `kernway` command's reader of .npy files, which is not part of the installed library.
#pragma once

#include <algorithm>
#include <concepts>
#include <string>

#include <kernway/kernway.hpp>

#include "cli/npy.hpp"

template <std::integral T>
kw::Buffer<T> read_npy_column(const std::string& path) {
  try {
    kw::cli::NpyReader file(path);
    const kw::cli::Shape& shape = file.type().shape;
    if (std::ranges::count_if(shape, [](auto length) { return length > 1; }) > 1)
      throw kw::Error("its shape " + kw::cli::shape_text(shape) + " is not that of one column");
    using Kind = kw::ir::Layout::Kind;
    const kw::ir::Layout element{std::is_signed_v<T> ? Kind::signed_integer : Kind::unsigned_integer,
                                 (std::is_signed_v<T> ? "int" : "uint") + std::to_string(8 * sizeof(T)),
                                 sizeof(T), alignof(T)};
    const kw::cli::Mapping mapping = kw::cli::map_onto(file.type(), element);
    kw::Buffer<T> column(mapping.length);
    column.untyped().write_in_place([&](std::span<std::byte> memory) { file.read(mapping, memory); });
    return column;
  } catch (const kw::Error& error) {
    throw kw::Error("cannot use '" + path + "': " + error.what());
  }
}
