#include "bridge/batching/stream_plan.hpp"

#include <algorithm>
#include <charconv>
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

void replace_first(std::string& text, const std::string& old_words, const std::string& new_words) {
  if (const std::size_t at = text.find(old_words); at != std::string::npos)
    text.replace(at, old_words.size(), new_words);
}

}  // namespace

UntypedBuffer DividedBuffer::part(const Layers& layers) const {
  const std::uint64_t size = whole.size_bytes();
  const std::uint64_t begin = product_up_to(layers.first, stride, size);
  const std::uint64_t end = std::min(product_up_to(layers.end - 1, stride, size) + reach, size);
  return whole.view(begin, end - begin);
}

StreamPlan::StreamPlan(const Kernel& kernel, const LaunchShape& shape, std::span<const Argument> arguments,
                       std::uint64_t micro_batch, std::string_view first_item_parameter)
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
  if (!first_item_parameter.empty()) find_first_item_parameter(first_item_parameter);

  Division division = divide_buffers(*this, grid, bound, first_item_parameter_);
  if (division.objection) {
    refuse(
        *division.objection +
        ". Each micro-batch numbers its items from 0, and sees only its part of a divided buffer. A kernel "
        "that needs its item's number in the whole job can add kw::global_id() to an integer parameter, "
        "which first_item_parameter or --first-item names");
  }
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

void StreamPlan::find_first_item_parameter(std::string_view name) {
  const std::vector<ir::Parameter>& parameters = state.function.parameters;
  const auto found = std::ranges::find(parameters, name, &ir::Parameter::name);
  const auto is_of = [&](ir::Layout::Kind kind) { return !found->is_buffer && found->layout.kind == kind; };
  if (found == parameters.end() ||
      !(is_of(ir::Layout::Kind::signed_integer) || is_of(ir::Layout::Kind::unsigned_integer))) {
    refuse(fmt::format("first_item_parameter is '{}', but it has no integer parameter of that name", name));
  }
  first_item_parameter_ = found - parameters.begin();
  const ArgumentState& given = Access::state(arguments[*first_item_parameter_]);
  first_item_argument_ = given.integer;
  std::copy_n(given.bytes.data(), std::min(given.bytes.size(), sizeof first_item_argument_),
              reinterpret_cast<char*>(&first_item_argument_));
}

void StreamPlan::add_divided(std::size_t parameter, DividedBuffer buffer) {
  const ir::Parameter& declared = state.function.parameters[parameter];
  if (declared.fixed_length != 0)
    refuse(fmt::format("its items divide '{}' among themselves, but that has a fixed length", declared.name));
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

std::uint64_t StreamPlan::depth_of(const Layers& layers) const {
  return product_up_to(layers.end, thickness, shape.items[dimension]) - layers.first * thickness;
}

std::uint64_t StreamPlan::items_in(const Layers& layers) const {
  const Extent items = shape_of(layers).items;
  return items[0] * items[1] * items[2];
}

LaunchShape StreamPlan::shape_of(const Layers& layers) const {
  std::array<std::size_t, 3> items{shape.items[0], shape.items[1], shape.items[2]};
  items.at(dimension) = depth_of(layers);
  const std::array extents{Extent(items[0]), Extent(items[0], items[1]),
                           Extent(items[0], items[1], items[2])};
  LaunchShape part = shape;
  part.items = extents.at(shape.items.dimensions() - 1);
  return part;
}

std::vector<Argument> StreamPlan::arguments_of(const Layers& layers,
                                               std::span<const UntypedBuffer> parts) const {
  std::vector<Argument> all = arguments;
  for (std::size_t i = 0; i < divided.size(); ++i) {
    for (const std::size_t parameter : divided[i].parameters) all[parameter] = UntypedBuffer(parts[i]);
  }
  if (first_item_parameter_) {
    // It wraps as the kernel's own sum would.
    const std::uint64_t first = first_item_argument_ + layers.first * thickness;
    const std::size_t size = state.function.parameters[*first_item_parameter_].layout.size;
    all[*first_item_parameter_] = Argument::from_bytes(std::as_bytes(std::span(&first, 1)).first(size));
  }
  return all;
}

KernelError StreamPlan::in_whole_job(const KernelError& error, const Layers& layers) const {
  std::string message = error.what();
  const auto spell_item = [&](const std::array<std::size_t, 3>& item) {
    return fmt::format("(item {})", fmt::join(std::span(item).first(shape.items.dimensions()), ", "));
  };
  std::array<std::size_t, 3> item = error.item();
  item.at(dimension) += layers.first * thickness;
  replace_first(message, spell_item(error.item()), spell_item(item));

  // A divided buffer that is too short for the job.
  for (const DividedBuffer& buffer : divided) {
    for (const std::size_t parameter : buffer.parameters) {
      const ir::Parameter& declared = state.function.parameters[parameter];
      const std::size_t end = message.find(fmt::format("], but {} has ", declared.name));
      if (end == std::string::npos) continue;
      const std::size_t begin = message.rfind('[', end) + 1;
      std::uint64_t index = 0;
      std::from_chars(&message[begin], &message[end], index);
      const auto spell = [&](std::uint64_t at, const UntypedBuffer& bytes) {
        const std::uint64_t count = bytes.size_bytes() / declared.layout.size;
        return fmt::format("[{}], but {} has {} element{} ", at, declared.name, count, count == 1 ? "" : "s");
      };
      replace_first(message, spell(index, buffer.part(layers)),
                    spell(index + layers.first * buffer.stride / declared.layout.size, buffer.whole));
    }
  }
  return {message, error.location(), item};
}

}  // namespace kw::detail
