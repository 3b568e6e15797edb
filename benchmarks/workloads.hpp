#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include <kernway/kernway.hpp>

#include "peer.hpp"

namespace bench {

/// An argument of a workload's kernel, for those who do not know its type.
struct Operand {
  kw::Argument argument;
  /// A number's bytes. Empty for a buffer.
  std::vector<std::byte> value;
  kw::UntypedBuffer buffer;
};

/// A workload with its data. On the CPU, Kernway and the peers run on the very same memory.
struct Contest {
  kw::LaunchShape shape;
  /// The last is the output.
  std::vector<Operand> operands;
  /// Gives the output its starting content.
  std::function<void()> reset;
  std::function<kw::Event(const kw::Device&)> launch;
  /// Returns when the work is done.
  std::function<void(const Peer&)> run_peer;
  /// Throws unless the output is that of one run after a reset.
  std::function<void()> check;
};

struct Workload {
  std::string_view name;
  /// In kernels.hpp and in gpu/peer.cu.
  std::string_view kernel;
  std::string_view size;
  /// Sides are divided by `shrink`, which is 1 or 32, and areas by its square.
  Contest (*prepare)(std::size_t shrink);
};

std::span<const Workload> all_workloads();

}  // namespace bench
