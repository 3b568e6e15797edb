#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include <kernway/grains/answer.hpp>
#include <kernway/grains/stamp.hpp>

namespace kw::detail {

/// A message in a ring.
struct RingLetter {
  /// Its key's place among the ring's.
  std::uint32_t grain;
  std::uint32_t kind;
  /// Counts the ring's messages from 1.
  std::uint64_t number;
  Stamp sent;
  /// Its bytes. A short one needs no allocation.
  std::string message;
  /// Null for a tell.
  std::shared_ptr<Promise> promise;
  bool is_from_subscriber;
};

}  // namespace kw::detail
