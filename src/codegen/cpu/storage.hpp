#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ir/module.hpp"

namespace kw::codegen::cpu {

/// Every part of scratch memory starts on a cache line.
inline constexpr std::uint64_t line_bytes = 64;
/// A larger copy would not stay in a core's own cache.
inline constexpr std::uint64_t max_private_bytes = std::uint64_t{512} * 1024;

/// Only atomics of this one kind touch a buffer, and nothing uses their results. So no item can tell if each
/// thread updates a copy of its own, without locks, and merges it afterwards.
struct PrivateCopy {
  ir::AtomicKind kind;
  ir::Type type;
  /// A guess at the updates that 16 items make.
  unsigned frequency;
};

/// Where an object lies, and how it is accessed.
struct Storage {
  enum class Home : std::uint8_t {
    elsewhere,
    stack,
    scratch,  ///< The fixed part.
    frame,    ///< The vector's own part of scratch memory, which outlasts a barrier.
  };

  Home home = Home::elsewhere;
  std::uint64_t offset = 0;  ///< In its home; for a buffer, of its private copy in scratch memory.
  /// The lanes' copies of each element lie side by side, so that one index for all lanes needs no gather.
  bool is_interleaved = false;
  /// A buffer that is only written, so that stores may bypass the caches.
  bool may_stream = false;
  /// Moreover a loop runs through it without gaps, so that an item writes many elements.
  bool is_swept = false;
  std::optional<PrivateCopy> private_copy;
};

struct Placement {
  std::vector<Storage> storage;    ///< By object.
  std::uint64_t shared_bytes = 0;  ///< At the start of scratch memory.
  std::uint64_t fixed_scratch_bytes = 0;
  /// A frame starts with the vector's resume point, then its locals. What is live at barriers comes after.
  std::uint64_t frame_bytes = 0;
};

Placement place_objects(const ir::Function& kernel, unsigned lanes);

}  // namespace kw::codegen::cpu
