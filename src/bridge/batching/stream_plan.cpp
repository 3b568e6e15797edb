#include "bridge/batching/stream_plan.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include <fmt/format.h>

#include "base/rounding.hpp"
#include "bridge/batching/stream_proof.hpp"
#include "runtime/access.hpp"
#include "runtime/grid.hpp"

namespace kw::detail {
namespace {

const BufferSlice& slice_of(const Argument& argument) {
  return Access::state(Access::state(argument).buffer);
}

bool is_same_slice(const BufferSlice& one, const BufferSlice& other) {
  return one.buffer == other.buffer && one.offset == other.offset && one.size == other.size;
}

/// The product, or `limit` if that is less.
std::uint64_t product_up_to(std::uint64_t left, std::uint64_t right, std::uint64_t limit) {
  std::uint64_t product = 0;
  return __builtin_mul_overflow(left, right, &product) ? limit : std::min(product, limit);
}

}  // namespace

UntypedBuffer DividedBuffer::part(const Layers& layers) const {
  const std::uint64_t size = whole.size_bytes();
  const std::uint64_t begin = product_up_to(layers.first, stride, size);
  const std::uint64_t end = std::min(product_up_to(layers.end - 1, stride, size) + reach, size);
  return whole.view(begin, end - begin);
}

StreamPlan::StreamPlan(const Kernel& kernel, const LaunchShape& shape, std::span<const Argument> arguments,
                       std::uint64_t micro_batch)
    : kernel(kernel),
      state(*Access::state(kernel)),
      shape(shape),
      arguments(arguments.begin(), arguments.end()) {
  const providers::Dispatch grid = plan_grid(state, shape);
  const BoundArguments bound = bind_arguments(state.function, arguments);
  if (std::ranges::count(grid.items, 0U) != 0) return;

  dimension = grid.items[2] > 1 ? 2 : static_cast<std::size_t>(grid.items[1] > 1);
  if (state.requirements.observes_groups) thickness = grid.group_size.at(dimension);
  layer_count = divide_up(grid.items.at(dimension), thickness);
  const std::uint64_t layer_items = items_in({0, 1});
  granule =
      dimension == 0 ? micro_batch / std::gcd(micro_batch, thickness) : divide_up(micro_batch, layer_items);
  granule = std::min(granule, layer_count);

  Division division = divide_buffers(*this, grid, bound);
  if (division.objection) refuse(*division.objection);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (division.buffers[i].stride != 0) {
      add_divided(i, std::move(division.buffers[i]));
    } else {
      shared_bytes += Access::state(arguments[i]).buffer.size_bytes();
    }
  }
  check_overlaps();
}

void StreamPlan::refuse(std::string_view reason) const {
  throw Error(fmt::format("cannot stream kernel '{}': {}", kernel.name(), reason));
}

void StreamPlan::add_divided(std::size_t parameter, DividedBuffer buffer) {
  const ir::Parameter& declared = state.function.parameters[parameter];
  buffer.parameters = {parameter};
  buffer.whole = Access::state(arguments[parameter]).buffer;
  buffer.is_written = declared.writes;
  // A kernel may read through one argument what it has written through another.
  for (DividedBuffer& other : divided) {
    if (other.stride != buffer.stride || other.reach != buffer.reach ||
        !is_same_slice(Access::state(other.whole), Access::state(buffer.whole))) {
      continue;
    }
    other.parameters.push_back(parameter);
    other.is_written |= buffer.is_written;
    other.is_overwritten = false;
    return;
  }
  divided.push_back(std::move(buffer));
}

void StreamPlan::check_overlaps() const {
  const std::vector<ir::Parameter>& parameters = state.function.parameters;
  for (const DividedBuffer& buffer : divided) {
    const BufferSlice& written = Access::state(buffer.whole);
    for (std::size_t i = 0; buffer.is_written && i < arguments.size(); ++i) {
      const BufferSlice& other = slice_of(arguments[i]);
      if (std::ranges::count(buffer.parameters, i) != 0 || !(parameters[i].reads || parameters[i].writes) ||
          other.buffer != written.buffer || other.offset >= written.offset + written.size ||
          written.offset >= other.offset + other.size) {
        continue;
      }
      refuse(fmt::format("'{}' and '{}' overlap, so one item may read or write what another writes",
                         parameters[buffer.parameters[0]].name, parameters[i].name));
    }
  }
}

providers::Window StreamPlan::window_of(const Layers& layers) const {
  return {dimension, layers.first * thickness, product_up_to(layers.end, thickness, shape.items[dimension])};
}

std::uint64_t StreamPlan::items_in(const Layers& layers) const {
  const providers::Window window = window_of(layers);
  return shape.items[0] * shape.items[1] * shape.items[2] / shape.items[dimension] *
         (window.end - window.first);
}

Call StreamPlan::call_of(const Layers& layers, std::span<const UntypedBuffer> parts) const {
  Call call(kernel, shape, arguments);
  call.grid.window = window_of(layers);
  call.absent_bytes.resize(arguments.size());
  std::vector<BufferUse>& uses = call.arguments.buffers;
  for (std::size_t i = 0; i < divided.size(); ++i) {
    const BufferSlice& part = Access::state(parts[i]);
    for (BufferUse& use : uses) {
      if (std::ranges::count(divided[i].parameters, use.parameter) == 0) continue;
      use.buffer = part.buffer.get();
      use.range = {part.offset, part.offset + part.size};
      call.absent_bytes[use.parameter] = layers.first * divided[i].stride;
    }
  }
  // These layers lie past the buffer's end, so a check stops any access.
  std::erase_if(uses, [](const BufferUse& use) { return use.range.size() == 0; });
  return call;
}

}  // namespace kw::detail
