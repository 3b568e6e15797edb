// The part of the CUDA driver API that Kernway uses, so that it builds without the toolkit.
// tests/cuda/declarations_test.cpp holds all of it to cuda.h.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace kw::providers::cuda::api {

using Device = int;
using Address = unsigned long long;
using Context = struct OpaqueContext*;
using Module = struct OpaqueModule*;
using Function = struct OpaqueFunction*;
using Stream = struct OpaqueStream*;
using Event = struct OpaqueEvent*;
using Graph = struct OpaqueGraph*;
using GraphNode = struct OpaqueGraphNode*;
using GraphExec = struct OpaqueGraphExec*;

/// results.def lists every value.
enum class Result : unsigned {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  not_initialized = 3,
  deinitialized = 4,
  stub_library = 34,
  no_device = 100,
  unsupported_ptx_version = 222,
  not_ready = 600,
  illegal_address = 700,
  misaligned_address = 716,
  system_driver_mismatch = 803,
};

enum class DeviceAttribute : unsigned {
#define KW_CUDA_ATTRIBUTE(name, vendor_name, value) name = value,
#include "providers/cuda/attributes.def"
};

enum class FunctionAttribute : unsigned {
  max_threads_per_block = 0,
  shared_size_bytes = 1,
  local_size_bytes = 3,
  num_regs = 4,
  max_dynamic_shared_size_bytes = 8,
};

enum class CaptureMode : unsigned { global, thread_only, relaxed };

enum class CachePreference : unsigned { none, shared, l1, equal };
enum class LookupStatus : unsigned {};

inline constexpr unsigned stream_non_blocking = 1;
inline constexpr unsigned event_disable_timing = 2;
inline constexpr unsigned host_memory_mapped = 2;
inline constexpr std::uint64_t lookup_legacy_stream = 1;
inline constexpr int compute_mode_prohibited = 2;

struct Uuid {
  std::array<unsigned char, 16> bytes;
};

struct KernelNode {
  Function function;
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;
  void** parameters;
  void** extra;
  void* kernel;
  Context context;
};

/// cuGetProcAddress_v2, the only function that is found by its symbol.
using Lookup = Result(const char* name, void** function, int version, std::uint64_t flags, LookupStatus*);

struct Functions {
#define KW_CUDA_FUNCTION(name, vendor_name, version, ...) Result (*name)(__VA_ARGS__) = nullptr;
#include "providers/cuda/functions.def"
};

}  // namespace kw::providers::cuda::api
