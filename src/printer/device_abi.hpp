// The structs that printed kernels share with their providers. The preludes repeat them.
#pragma once

#include <array>
#include <cstdint>

namespace kw::printer::abi {

/// A provider starts whole groups, and the kernel leaves out the items past the end. To have a kernel
/// compiled, the OpenCL provider starts one row of groups that lies just past the end along both x and z.
struct Launch {
  std::array<std::uint64_t, 3> items;        ///< None is 0.
  std::array<std::uint64_t, 3> group_count;  ///< Of the whole launch.
  std::array<std::uint64_t, 3> first_group;  ///< Of this piece, when a grid is too large to start at once.
  std::uint64_t dynamic_shared_bytes;
  std::uint64_t report;
  /// Only items whose ids along this axis are from `window_first` up to `window_end` run.
  std::uint64_t window_axis;
  std::uint64_t window_first;
  std::uint64_t window_end;
  /// Whether started items may lie outside of the window, or past the end along y or z. If not, the kernel
  /// saves those tests.
  std::uint32_t tests_all_bounds;
  std::array<std::uint32_t, 3> group_size;
};

/// See ir::Fault.
struct Fault {
  std::uint32_t site;
  std::uint32_t priority;
  std::int64_t index;
  std::uint64_t count;
  std::uint64_t item;  ///< x + items[0] * (y + items[1] * z).
};

/// All zero before a launch, and afterwards unless a check failed.
///
/// So that the error does not depend on timing, a fault is recorded whenever it comes earlier in the CPU's
/// order of items than all before it. The one to show has the highest priority.
struct Report {
  std::uint32_t priority;
  std::uint32_t fault_count;  ///< May exceed the room.
  std::array<std::uint64_t, 3> padding;
  std::array<Fault, 63> faults;
};
static_assert(sizeof(Report) == 2048);

/// The 64-bit words that follow hold, for each executed print, its site plus one and then its operands. The
/// provider sets `capacity` and clears the rest of this struct.
struct PrintLog {
  std::uint32_t capacity;  ///< In words, below 2^30.
  /// Words handed out, which may pass the capacity. If a print starts inside but does not fit, its first word
  /// is 0.
  std::uint32_t used;
  std::uint32_t dropped;  ///< Prints that found no room.
  std::uint32_t padding;
};

}  // namespace kw::printer::abi
