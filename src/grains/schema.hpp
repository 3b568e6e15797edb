#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <kernway/grains/records.hpp>
#include <kernway/runtime/module.hpp>

#include "ir/layout.hpp"

namespace kw::detail {

struct KeyType {
  enum class Kind : std::uint8_t { unsigned_integer, signed_integer, text };

  Kind kind = Kind::unsigned_integer;
  /// Text is padded with zeros.
  std::size_t words = 1;

  friend bool operator==(const KeyType&, const KeyType&) = default;
};

/// The types of a grain, as Kernway's compiler lays them out.
struct Schema {
  std::string name;
  KeyType key;
  ir::Layout state;
  /// By kind.
  std::vector<ir::Layout> messages;

  [[nodiscard]] std::size_t message_words(std::size_t kind) const { return words_for(messages[kind].size); }
};

/// The members of an EachOf.
std::vector<ir::Layout> layouts_in(const ir::Layout& each_of);

/// From an instance of take_turns. Throws kw::Error if the name is empty or too long.
Schema schema_of(std::string_view name, const Kernel& take_turns);
/// The same, from show_layout for an Outline.
Schema outlined_schema(std::string_view name, const Kernel& show_outline);

/// Its text, or its digits.
std::string spell_key(const KeyType& type, const Word* key);

}  // namespace kw::detail
