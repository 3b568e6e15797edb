#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <kernway/kernway.hpp>

namespace bench {

/// An argument of a workload's kernel, for those who do not know its type.
struct Operand {
  kw::Argument argument;
  /// NumPy's name for the type of the number, or of the buffer's elements.
  std::string dtype;
  /// A number's bytes. Empty for a buffer.
  std::vector<std::byte> value;
  kw::UntypedBuffer buffer;
};

/// A workload with its data.
struct Contest {
  kw::LaunchShape shape;
  /// The last is the output.
  std::vector<Operand> operands;
  /// Gives the output its starting content.
  std::function<void()> reset;
  /// Throws unless the output is that of one run after a reset.
  std::function<void()> check;
  /// Floating-point operations in a run, where arithmetic rather than memory is the limit.
  double operations = 0;
  bool reads_output = false;

  [[nodiscard]] std::vector<kw::Argument> arguments() const;
};

struct Workload {
  std::string_view name;
  /// Its name among Kernway's kernels and among the peers'.
  std::string_view kernel;
  std::string_view size;
  /// `scale` multiplies the amount of work.
  Contest (*prepare)(double scale);
};

/// Those of kernels.hpp, more_kernels.hpp and probe_kernels.hpp.
std::span<const Workload> classic_workloads();
std::span<const Workload> more_workloads();
std::span<const Workload> probe_workloads();

}  // namespace bench
