#include "runtime/grid.hpp"

#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include "ir/groups.hpp"

namespace kw::detail {
namespace {

using providers::Size3;

Size3 to_size3(const Extent& extent) { return {extent[0], extent[1], extent[2]}; }

bool has_zero(const Size3& size) { return std::ranges::find(size, 0U) != size.end(); }

bool product_exceeds(const Size3& size, std::uint64_t limit) {
  std::uint64_t product = 1;
  const auto overflows = [&](std::uint64_t count) {
    return __builtin_mul_overflow(product, count, &product);
  };
  return !has_zero(size) && (std::ranges::any_of(size, overflows) || product > limit);
}

std::string spell(const Extent& extent) {
  std::string text = std::to_string(extent[0]);
  for (std::size_t d = 1; d < extent.dimensions(); ++d) text += fmt::format(" x {}", extent[d]);
  return text;
}

}  // namespace

providers::Dispatch plan_grid(const KernelState& kernel, const LaunchShape& shape,
                              const providers::Limits& limits) {
  const auto refusal = [&](std::string_view reason) {
    return Error(fmt::format("cannot launch kernel '{}': {}", kernel.function.name, reason));
  };
  providers::Dispatch dispatch{
      .kernel = kernel.index, .items = to_size3(shape.items), .dynamic_shared_bytes = shape.shared_bytes};

  if (shape.items.dimensions() == 0) throw refusal("the launch's shape gives no items");
  if (product_exceeds(dispatch.items, std::numeric_limits<std::int64_t>::max())) {
    throw refusal(fmt::format("{} items are too many; a launch has fewer than 2^63", spell(shape.items)));
  }

  if (shape.group.dimensions() != 0) {
    dispatch.group_size = to_size3(shape.group);
    if (has_zero(dispatch.group_size) || product_exceeds(dispatch.group_size, limits.group_items)) {
      throw refusal(fmt::format("the group size is {}, but a group holds from 1 to {} items",
                                spell(shape.group), limits.group_items));
    }
  } else if (kernel.requirements.observes_groups) {
    dispatch.group_size = ir::default_group(shape.items.dimensions());
  }

  const std::uint64_t declared = kernel.requirements.shared_bytes;
  if (declared > limits.shared_bytes || shape.shared_bytes > limits.shared_bytes - declared) {
    throw refusal(
        fmt::format("it needs {} bytes of KW_SHARED and {} bytes of dynamic shared memory, but a group "
                    "has {} bytes in all",
                    declared, shape.shared_bytes, limits.shared_bytes));
  }
  return dispatch;
}

}  // namespace kw::detail
