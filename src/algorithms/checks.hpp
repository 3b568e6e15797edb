// Each refuses the work unless the columns, which the names describe to the user, are as it says.
#pragma once

#include <string_view>

#include <kernway/algorithms/matrix_shape.hpp>

#include "algorithms/engine/work.hpp"

namespace kw::detail {

void require_same_size(const Work& work, std::string_view name, const Column& column,
                       std::string_view other_name, const Column& other);

void require_shape(const Work& work, std::string_view name, const Column& column, MatrixShape shape);

/// A reduction or a scan keeps whole elements in registers, and its compile time grows faster than their
/// size.
void require_small_elements(const Work& work, const ElementType& type);

void require_apart(const Work& work, const Column& output, std::string_view name, const Column& input);

/// The output may also be that input, element for element.
void require_apart_or_same(const Work& work, const Column& output, std::string_view name,
                           const Column& input);

}  // namespace kw::detail
