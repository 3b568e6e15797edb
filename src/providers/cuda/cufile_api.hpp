// The part of cuFile, the library of GPUDirect Storage, that Kernway calls.
#pragma once

#include <sys/types.h>

#include <cstddef>

#include "providers/cuda/api.hpp"

namespace kw::providers::cuda::cufile_api {

using Handle = void*;

/// Other numbers are cuFile's errors, from 5001 on.
enum class Code : unsigned {
  success = 0,
  driver_not_initialized = 5001,
  platform_not_supported = 5007,
  io_not_supported = 5008,
  device_not_supported = 5009,
  driver_already_open = 5026,
  io_disabled = 5034,
};

struct Status {
  Code code;
  api::Result cuda_result;
};

struct File {
  static constexpr unsigned descriptor_kind = 1;

  unsigned kind = descriptor_kind;
  alignas(void*) int descriptor = -1;
  const void* operations = nullptr;
};

struct Properties {
  /// Of the kernel module nvidia-fs.
  unsigned major_version = 0;
  unsigned minor_version = 0;
  std::size_t poll_threshold = 0;
  std::size_t largest_transfer = 0;
  /// A bit for each kind of storage that can reach a card.
  unsigned supported_storage = 0;
  /// The other fields, and room for those of later versions.
  unsigned rest[119]{};
};

using DriverOpen = Status();
using DriverGetProperties = Status(Properties*);
using HandleRegister = Status(Handle*, File*);
using HandleDeregister = void(Handle);
/// Returns the bytes read, -1 with `errno` set, or a Code negated.
using Read = ssize_t(Handle, void* to, std::size_t bytes, off_t file_offset, off_t registered_offset);

}  // namespace kw::providers::cuda::cufile_api
