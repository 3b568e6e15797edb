#include "algorithms/checks.hpp"

#include <fmt/format.h>

namespace kw::detail {

void require_same_size(const Work& work, std::string_view name, const Column& column,
                       std::string_view other_name, const Column& other) {
  if (column.size() == other.size()) return;
  work.refuse(
      fmt::format("{} has {} elements, but {} has {}", name, column.size(), other_name, other.size()));
}

void require_shape(const Work& work, std::string_view name, const Column& column, MatrixShape shape) {
  std::size_t size = 0;
  if (!__builtin_mul_overflow(shape.rows, shape.columns, &size) && size == column.size()) return;
  work.refuse(fmt::format("{} has {} elements, but must have {}{}", name, column.size(),
                          shape.rows == 1 ? "" : fmt::format("{} x ", shape.rows), shape.columns));
}

void require_small_elements(const Work& work, const ElementType& type) {
  constexpr std::size_t most_bytes = 256;
  if (type.size > most_bytes) {
    work.refuse(
        fmt::format("its elements have {} bytes, past the limit of {}; keep only the members that it needs",
                    type.size, most_bytes));
  }
}

void require_apart(const Work& work, const Column& output, std::string_view name, const Column& input) {
  if (overlap(output, input)) work.refuse(fmt::format("the output overlaps {}", name));
}

void require_apart_or_same(const Work& work, const Column& output, std::string_view name,
                           const Column& input) {
  if (overlap(output, input) && !coincide(output, input))
    work.refuse(fmt::format("the output overlaps {} without being the same elements", name));
}

}  // namespace kw::detail
