#pragma once

#include "algorithms/engine/work.hpp"

namespace kw::detail {

inline Value zero_of(const ElementType& type) { return {type, std::string(type.size, '\0')}; }

void fill(Work& work, const Column& output, const Value& value);

/// Row i goes to element i of the outputs, unless a filter drops it. An output may coincide with a source.
void write_rows(Work& work, const Rows& rows, const Columns& outputs);

}  // namespace kw::detail
