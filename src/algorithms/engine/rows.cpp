#include "algorithms/engine/rows.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "runtime/access.hpp"

namespace kw::detail {

Rows::Rows(Columns columns) : sources_(std::move(columns)) {
  if (sources_.empty()) throw Error("rows need at least one column");
  for (const Column& column : sources_) {
    if (column.size() != size()) {
      throw Error(
          fmt::format("columns must be equally long, but column 0 has {} elements and column {} has {}",
                      size(), types_.size(), column.size()));
    }
    types_.push_back(column.type);
  }
}

Rows Rows::filtered(Function predicate) const {
  Rows rows = *this;
  rows.steps_.push_back({true, {std::move(predicate)}});
  return rows;
}

Rows Rows::mapped(std::vector<Function> functions) const {
  Rows rows = *this;
  rows.types_.clear();
  for (const Function& function : functions) rows.types_.push_back(function.result);
  rows.steps_.push_back({false, std::move(functions)});
  // Fewer shapes of rows make fewer kernels to compile.
  Columns stored = rows.stored_columns();
  return stored.empty() ? rows : Rows(std::move(stored));
}

Rows Rows::numbered() const {
  Rows rows = *this;
  rows.types_.push_back(position_type(size()));
  rows.steps_.push_back({false, {}, rows.types_.back()});
  return rows;
}

Rows Rows::unfiltered() const {
  Rows rows = *this;
  std::erase_if(rows.steps_, [](const Step& step) { return step.is_filter; });
  Columns stored = rows.stored_columns();
  return stored.empty() ? rows : Rows(std::move(stored));
}

Rows Rows::picked(std::size_t first, std::size_t count) const {
  if (count == types_.size()) return *this;
  std::vector<Function> pickers;
  for (std::size_t index = first; index < first + count; ++index)
    pickers.push_back(column_picker(types_, index));
  return mapped(std::move(pickers));
}

Rows Rows::view(std::size_t first, std::size_t count) const {
  Rows rows = *this;
  for (Column& column : rows.sources_) column = column.view(first, count);
  for (Step& step : rows.steps_) step.first_number += first;
  return rows;
}

bool Rows::is_filtered() const { return std::ranges::any_of(steps_, &Step::is_filter); }

Columns Rows::stored_columns() const {
  Columns columns = sources_;
  for (const Step& step : steps_) {
    if (step.number_type) return {};
    Columns next;
    for (const Function& function : step.functions) {
      if (step.is_filter || function.kind != Function::Kind::column || function.result != function.member)
        return {};
      next.push_back(columns.at(function.argument));
    }
    columns = std::move(next);
  }
  return columns;
}

ElementType position_type(std::uint64_t size) {
  return std::in_range<std::uint32_t>(size) ? element_type_of<std::uint32_t>()
                                            : element_type_of<std::uint64_t>();
}

Function column_picker(std::span<const ElementType> arguments, std::size_t index) {
  return {.kind = Function::Kind::column,
          .result = arguments[index],
          .arguments = {arguments.begin(), arguments.end()},
          .argument = index,
          .member = arguments[index]};
}

Function column_as(std::span<const ElementType> arguments, std::size_t index, ElementType result) {
  Function function = column_picker(arguments, index);
  function.result = result;
  return function;
}

Function operator_on(Function::Kind kind, ElementType type) { return {kind, type, {type, type}}; }

bool overlap(const Column& one, const Column& other) {
  const BufferSlice& a = Access::state(one.bytes);
  const BufferSlice& b = Access::state(other.bytes);
  return a.buffer && a.buffer == b.buffer &&
         std::max(a.offset, b.offset) < std::min(a.offset + a.size, b.offset + b.size);
}

bool coincide(const Column& one, const Column& other) {
  const BufferSlice& a = Access::state(one.bytes);
  const BufferSlice& b = Access::state(other.bytes);
  return a.buffer == b.buffer && a.offset == b.offset && a.size == b.size;
}

}  // namespace kw::detail
