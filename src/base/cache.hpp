// The disk cache: bytes under a key, shared by all of a user's processes. Any thread may use it.
//
// A cache that is damaged, full, read-only or missing only makes get() find nothing. These functions throw
// for one reason alone: a kw::Error for a malformed KERNWAY_CACHE_SIZE.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/hash.hpp"

namespace kw::cache {

/// Stands for everything that a result depends on.
class Key {
 public:
  /// `kind` is a word of lower-case letters, such as `cuda`, by which `kernway cache` groups the entries.
  explicit Key(std::string_view kind) : kind_(kind), digest_(digest_of(kind)) {}

  /// The order of the parts matters, and so does where one ends and the next begins.
  Key& add(std::string_view part);

  [[nodiscard]] const std::string& kind() const { return kind_; }
  [[nodiscard]] const Digest& digest() const { return digest_; }

 private:
  std::string kind_;
  Digest digest_;
};

/// Exactly what some put() stored under this key, or nothing.
std::optional<std::string> get(const Key& key);

/// Replaces what the key held.
void put(const Key& key, std::string_view bytes);

}  // namespace kw::cache
