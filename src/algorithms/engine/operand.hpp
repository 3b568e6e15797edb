// What the host passes to a function of kernels/, whose template arguments are deduced from it:
//
//   Column            std::span<const T>, where T is a number or a library::Words
//   writable(Column)  std::span<T>
//   Columns           library::Columns<const T...>, or without the const if it is writable
//   Rows              a source of rows, as in kernels/rows.hpp
//   Function          a functor, with its Result as a member type, and a static neutral() if that is known
//   Functions         a library::Row of those
//   Value, a number   a value of its type
//   constant(n)       std::integral_constant<std::size_t, n>; each n is compiled apart
//   type_tag(type)    std::type_identity<T>
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "algorithms/engine/rows.hpp"

namespace kw::detail {

struct Operand {
  struct Constant {
    std::size_t value;
  };

  // NOLINTBEGIN(*-explicit-*): each is an operand as it stands.
  Operand(Column column) : content(std::move(column)) {}
  Operand(Columns columns) : content(std::move(columns)) {}
  Operand(Rows rows) : content(std::move(rows)) {}
  Operand(Function function) : content(std::move(function)) {}
  Operand(std::span<const Function> functions) : content(std::vector(functions.begin(), functions.end())) {}
  Operand(Value value) : content(std::move(value)) {}
  template <Scalar T>
  Operand(T number) : content(Value::of(number)) {}
  // NOLINTEND(*-explicit-*)
  explicit Operand(Constant constant) : content(constant) {}
  explicit Operand(ElementType type) : content(type) {}

  std::variant<Column, Columns, Rows, Function, std::vector<Function>, Value, Constant, ElementType> content;
  bool is_writable = false;
  std::string_view name;
};

inline Operand writable(Operand columns) {
  columns.is_writable = true;
  return columns;
}

/// Names a column in the message about a bad index. `name` is an identifier that no other operand has.
inline Operand named(std::string_view name, Operand column) {
  column.name = name;
  return column;
}

inline Operand constant(std::size_t value) { return Operand(Operand::Constant{value}); }
inline Operand type_tag(ElementType type) { return Operand(type); }

/// A function template of the namespace kw::library.
struct LibraryKernel {
  /// As it is included: `algorithms/kernels/sort.hpp`.
  std::string_view header;
  std::string_view function;
  /// Unless this is strict, a kernel with users' callables takes the strictest of their modes.
  MathMode math = MathMode::precise;
};

}  // namespace kw::detail
