// How a job of independent items is cut up.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include <kernway/runtime/argument.hpp>
#include <kernway/runtime/launch_shape.hpp>

#include "runtime/call.hpp"
#include "runtime/program.hpp"

namespace kw::detail {

/// The layers from `first` up to `end`.
struct Layers {
  std::uint64_t first = 0;
  std::uint64_t end = 0;

  [[nodiscard]] std::uint64_t size() const { return end - first; }
};

/// A buffer of which each layer uses its own part.
struct DividedBuffer {
  /// More than one if the job has it as several arguments.
  std::vector<std::size_t> parameters;
  UntypedBuffer whole;
  /// In bytes: from one layer's part to the next, and how far from its start a layer may read.
  std::uint64_t stride = 0;
  std::uint64_t reach = 0;
  bool is_written = false;
  /// The kernel sets every byte and reads none, so the old content need not travel.
  bool is_overwritten = false;

  [[nodiscard]] UntypedBuffer part(const Layers& layers) const;
};

/// A job is cut across its last dimension, into layers that are one item thick, or one group if the kernel
/// observes groups.
class StreamPlan {
 public:
  /// Throws kw::Error, with the reason, unless the parts are proven to give the result of the whole.
  StreamPlan(const Kernel& kernel, const LaunchShape& shape, std::span<const Argument> arguments,
             std::uint64_t micro_batch);

  const Kernel kernel;
  const KernelState& state;
  const LaunchShape shape;
  const std::vector<Argument> arguments;

  std::size_t dimension = 0;
  std::uint64_t thickness = 1;
  std::uint64_t layer_count = 0;
  /// Micro-batches are multiples of so many layers, but for the last.
  std::uint64_t granule = 1;
  std::vector<DividedBuffer> divided;
  /// Of the buffers that every device needs whole.
  std::uint64_t shared_bytes = 0;

  [[nodiscard]] std::uint64_t items_in(const Layers& layers) const;
  /// The window of the job's launch. `parts` has the part of each of `divided`, and must outlast the launch.
  [[nodiscard]] Call call_of(const Layers& layers, std::span<const UntypedBuffer> parts) const;

 private:
  [[noreturn]] void refuse(std::string_view reason) const;
  [[nodiscard]] providers::Window window_of(const Layers& layers) const;
  void add_divided(std::size_t parameter, DividedBuffer buffer);
  void check_overlaps() const;
};

}  // namespace kw::detail
