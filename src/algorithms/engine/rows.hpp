#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <kernway/algorithms/function.hpp>

namespace kw::detail {

using Columns = std::vector<Column>;

/// Columns of one length, and the filters and maps that a kernel applies to each row as it reads it.
class Rows {
 public:
  struct Step {
    bool is_filter = false;
    /// The predicate, or one function for each new column.
    std::vector<Function> functions;
    /// Of a step that numbers the rows, and has no functions.
    std::optional<ElementType> number_type{};
    std::uint64_t first_number = 0;
  };

  /// Throws kw::Error unless there are columns, all of one length.
  explicit Rows(Columns columns);
  explicit Rows(const Column& column) : Rows(Columns{column}) {}

  [[nodiscard]] Rows filtered(Function predicate) const;
  [[nodiscard]] Rows mapped(std::vector<Function> functions) const;
  /// With one more column, of position_type: each row's index before any filter, which a view keeps.
  [[nodiscard]] Rows numbered() const;
  /// Read only rows that are known to pass, since the maps may rely on the filters.
  [[nodiscard]] Rows unfiltered() const;
  /// Only `count` columns, from `first`.
  [[nodiscard]] Rows picked(std::size_t first, std::size_t count) const;
  /// Counts rows before any filter.
  [[nodiscard]] Rows view(std::size_t first, std::size_t count) const;

  /// Before any filter.
  [[nodiscard]] std::size_t size() const { return sources_.front().size(); }
  /// Of the columns after the last step.
  [[nodiscard]] const std::vector<ElementType>& types() const { return types_; }
  [[nodiscard]] bool is_filtered() const;
  /// The columns after the last step, if they are in memory as they stand; otherwise none.
  [[nodiscard]] Columns stored_columns() const;

  [[nodiscard]] const Columns& sources() const { return sources_; }
  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }

 private:
  Columns sources_;
  std::vector<Step> steps_;
  std::vector<ElementType> types_;
};

inline bool is_integer(const ElementType& type) {
  return type.kind == ElementType::Kind::signed_integer || type.kind == ElementType::Kind::unsigned_integer;
}

/// An unsigned integer of 32 bits if that holds `size`, or else of 64.
ElementType position_type(std::uint64_t size);

/// Gives one of its arguments.
Function column_picker(std::span<const ElementType> arguments, std::size_t index);
/// Gives one of its arguments, converted to another type of number.
Function column_as(std::span<const ElementType> arguments, std::size_t index, ElementType result);
/// One of the kinds that need no export, from plus on, as a function of two values of `type`.
Function operator_on(Function::Kind kind, ElementType type);

/// Whether they share a byte.
bool overlap(const Column& one, const Column& other);
/// Whether they are the same bytes.
bool coincide(const Column& one, const Column& other);

}  // namespace kw::detail
