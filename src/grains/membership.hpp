#pragma once

#include <chrono>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string_view>

#include <kernway/grains/keys.hpp>

#include "grains/schema.hpp"

namespace kw::detail {

/// The place of a silo that a server hosts. It holds the grains of one shard, and keeps journals.
struct Membership {
  std::uint32_t shard = 0;
  std::uint32_t shards = 1;
  /// How long a journal keeps events for subscribers that are away.
  std::chrono::nanoseconds event_retention{};
  /// Called on the silo's thread when a journal has more to read.
  std::function<void()> on_journaled;
};

/// The same as kw::routed_key, so it never changes, and ignores a kw::StringKey's capacity.
inline std::uint32_t shard_of(const KeyType& type, const void* key, std::uint32_t shards) {
  Word word = 0;
  if (type.kind == KeyType::Kind::text) {
    const auto* text = static_cast<const char*>(key);
    word = hash_of_text(std::string_view(text, ::strnlen(text, type.words * sizeof(Word))));
  } else {
    std::memcpy(&word, key, sizeof(word));
  }
  return static_cast<std::uint32_t>(routed_key(word, shards));
}

}  // namespace kw::detail
