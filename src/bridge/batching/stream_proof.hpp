#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <kernway/providers/provider.hpp>

#include "bridge/batching/stream_plan.hpp"
#include "runtime/arguments.hpp"

namespace kw::detail {

struct Division {
  /// One for each parameter, without its buffer. A stride of 0 leaves it whole.
  std::vector<DividedBuffer> buffers;
  /// Why the parts might not give the result of the whole.
  std::optional<std::string> objection;
};

/// Finds out which buffers the layers of a job with items divide among themselves.
Division divide_buffers(const StreamPlan& plan, const providers::Dispatch& grid,
                        const BoundArguments& arguments);

}  // namespace kw::detail
