// Turns the columns that callers pass into bytes. Not for direct use.
#pragma once

#include <concepts>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include <kernway/runtime/buffer.hpp>

namespace kw::detail {

/// The column's rows as contiguous elements. It copies only if they are not that already.
template <class Element, class Rows>
auto as_column(const Rows& rows) {
  if constexpr (std::ranges::contiguous_range<const Rows> &&
                std::same_as<std::ranges::range_value_t<const Rows>, Element>) {
    return std::span<const Element>(rows);
  } else {
    using Row = std::ranges::range_value_t<const Rows>;
    static_assert(
        std::same_as<Row, Element> || (std::convertible_to<Row, Element> && !std::floating_point<Row>),
        "the column's rows do not convert to the grain's Key");
    // Wrapped, since a std::vector<bool> is not contiguous.
    struct Cell {
      Element value;
    };
    std::vector<Cell> column;
    if constexpr (std::ranges::sized_range<const Rows>) column.reserve(std::ranges::size(rows));
    for (const auto& row : rows) column.push_back({static_cast<Element>(row)});
    return column;
  }
}

template <std::ranges::input_range Rows>
const Rows& rows_of(const Rows& rows) {
  return rows;  // NOLINT(*-return-const-ref-from-parameter): with_bytes_of passes no temporary.
}

/// A copy, since a buffer that is lent would block other threads while the caller waits for room.
template <class T>
std::vector<T> rows_of(const Buffer<T>& buffer) {
  return buffer.read();
}

template <class Column>
concept AnyColumn = requires(const Column& column) { detail::rows_of(column); };

template <class Column>
using RowOf = std::ranges::range_value_t<decltype(detail::rows_of(std::declval<const Column&>()))>;

/// Calls `use` with the bytes of the column's rows, each converted to an Element.
template <class Element, class Column, class Use>
auto with_bytes_of(const Column& column, const Use& use) {
  const auto& rows = detail::rows_of(column);
  const auto elements = as_column<Element>(rows);
  return use(std::as_bytes(std::span(elements)));
}

}  // namespace kw::detail
