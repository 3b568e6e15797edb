// Between the test driver and the kernels that the host compiler builds for it. Like builtins.hpp it includes
// nothing, so that a kernel compiles in a few hundredths of a second.
#pragma once

namespace test_driver {

struct Index {
  unsigned x, y, z;
};

struct ParameterInfo {
  unsigned long size;
  unsigned long alignment;
  bool is_pointer;
};

/// A library has one for each kernel, under the kernel's name with `info_` in front.
struct KernelInfo {
  const ParameterInfo* parameters;
  unsigned long parameter_count;
  void (*call)(void* const* arguments);
};

enum class WarpCall { ballot, shuffle, add, min, max };

/// A library has one, under the name `test_driver_link`.
struct Link {
  // The library fills these in.
  const char* image_begin;
  const char* image_end;
  char* shared_begin;
  char* shared_end;
  char* dynamic_shared;

  // The driver fills these in.
  void (*access)(const volatile void* address, unsigned long size, unsigned long alignment);
  void (*barrier)();
  /// A _sync function. Only a shuffle uses `lane`.
  unsigned long (*warp)(WarpCall call, unsigned mask, unsigned long value, unsigned lane);
  /// A cvt instruction of PTX, on bits.
  unsigned (*convert)(const char* instruction, unsigned from);
  Index thread, block, block_size, grid_size;
};

inline constexpr unsigned long most_shared_bytes = 227 << 10;

}  // namespace test_driver
