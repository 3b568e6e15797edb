// The contract between generated CPU code and the provider that calls it. Every member is 8 bytes wide, so
// the layout is the same for each target.
//
// A library leaves the functions of libc, libm and SLEEF that it calls undefined.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace kw::image::cpu {

inline constexpr std::uint64_t abi_version = 1;

/// The x86-64 levels v2, v3 and v4, then AArch64.
inline constexpr std::array<std::string_view, 4> instruction_sets = {"sse4", "avx2", "avx512", "neon"};

inline constexpr std::uint64_t scratch_alignment = 4096;

struct Argument {
  /// A buffer's first element, or a value's bytes, aligned for the type. May be null for an empty buffer.
  void* data;
  std::uint64_t length;  ///< A buffer's elements.
};

struct Launch {
  std::array<std::uint64_t, 3> items;        ///< None is 0.
  std::array<std::uint64_t, 3> group_size;   ///< None is 0.
  std::array<std::uint64_t, 3> group_count;  ///< items / group_size, rounded up.
  std::uint64_t dynamic_shared_bytes;
  const Argument* arguments;  ///< One for each parameter.
  /// Called from any worker, once for each item that prints, with a word for each operand of the site.
  void (*print)(void* context, std::uint64_t site, const std::uint64_t* words);
  void* print_context;
  /// Any thread may set `after_fault` or `on_request` in this while groups run. Items that heed it give up,
  /// with a fault at `abandoned_site`.
  std::uint64_t is_abandoned;
  /// Of the last level. An output that is at least as large may be written past the caches.
  std::uint64_t cache_bytes;
};

/// Ends an item that may be waiting for another. The rest run on, since one of them may have a lower fault.
inline constexpr std::uint64_t after_fault = 1;
/// Ends any item that could run for long.
inline constexpr std::uint64_t on_request = 2;

inline constexpr std::uint64_t abandoned_site = ~std::uint64_t{0};

/// See ir::Fault.
struct Fault {
  std::uint64_t site;
  std::int64_t index;
  std::uint64_t count;
  std::array<std::uint64_t, 3> item;
};

struct Kernel {
  /// Runs the groups from `first` up to `last` in order, x varying fastest. At a failed check it fills in
  /// `fault` and returns 1 at once; otherwise 0. It needs at most 128 KiB of stack.
  std::uint64_t (*run)(const Launch* launch, std::uint64_t first, std::uint64_t last, void* scratch,
                       Fault* fault);
  /// Items in one vector: neighbours along x within a group.
  std::uint64_t lanes;
  /// Groups run fastest when their size along y is a multiple of this.
  std::uint64_t rows;
  /// If not, any group size gives the same results.
  std::uint64_t observes_groups;
  std::uint64_t fixed_scratch_bytes;
  std::uint64_t scratch_bytes_per_vector;
};

/// The size of the scratch memory that each concurrent call of `run` needs to itself. Any content will do.
constexpr std::uint64_t scratch_bytes(const Kernel& kernel, const Launch& launch) {
  const std::uint64_t vectors_per_row = (launch.group_size[0] + kernel.lanes - 1) / kernel.lanes;
  const std::uint64_t vectors = vectors_per_row * launch.group_size[1] * launch.group_size[2];
  return kernel.fixed_scratch_bytes + vectors * kernel.scratch_bytes_per_vector + launch.dynamic_shared_bytes;
}

struct Library {
  std::uint64_t abi_version;
  std::uint64_t kernel_count;
  const Kernel* kernels;  ///< In the order of the IR module's functions.
};

/// The name under which a library exports its Library.
inline constexpr const char* library_symbol = "kernway_library";

}  // namespace kw::image::cpu
