#pragma once

#include <optional>

#include "algorithms/engine/work.hpp"

namespace kw::detail {

/// The rows are unfiltered: one column of the output's type, and perhaps a bool that is true where a segment
/// starts. With an initial value the scan is exclusive. The output may coincide with a source.
void scan(Work& work, const Rows& rows, const Column& output, const Function& operation,
          const std::optional<Value>& initial = std::nullopt);

/// These convert one unfiltered column of numbers to the output's type.
void inclusive_sum(Work& work, const Rows& rows, const Column& output);
void exclusive_sum(Work& work, const Rows& rows, const Column& output);

}  // namespace kw::detail
