#include "grains/schema.hpp"

#include <cstring>

#include <fmt/format.h>
#include <kernway/base/error.hpp>
#include <kernway/grains/keys.hpp>

#include "grains/turn_parameters.hpp"
#include "runtime/reflection.hpp"

namespace kw::detail {
namespace {

constexpr std::size_t max_name_bytes = 256;

KeyType key_type_of(const ir::Layout& layout) {
  using enum ir::Layout::Kind;
  if (layout.kind == unsigned_integer) return {KeyType::Kind::unsigned_integer};
  if (layout.kind == signed_integer) return {KeyType::Kind::signed_integer};
  return {KeyType::Kind::text, words_for(layout.size)};
}

Schema schema_from(std::string_view name, const ir::Layout& key, const ir::Layout& state,
                   const ir::Layout& messages) {
  if (name.empty() || name.size() > max_name_bytes)
    throw Error(fmt::format("a grain_name must have 1 to {} bytes, but has {}", max_name_bytes, name.size()));
  return {std::string(name), key_type_of(key), state, layouts_in(messages)};
}

}  // namespace

std::vector<ir::Layout> layouts_in(const ir::Layout& each_of) {
  std::vector<ir::Layout> layouts;
  for (const ir::Layout* each = &each_of; !each->fields.empty(); each = &each->fields.at(1).layout)
    layouts.push_back(each->fields[0].layout);
  return layouts;
}

Schema schema_of(std::string_view name, const Kernel& take_turns) {
  const std::span parameters = parameters_of(take_turns);
  return schema_from(name, parameters[turn_parameter::keys].layout, parameters[turn_parameter::states].layout,
                     parameters[turn_parameter::catalog].layout.fields.at(0).layout);
}

Schema outlined_schema(std::string_view name, const Kernel& show_outline) {
  const std::vector<ir::Field>& parts = parameters_of(show_outline).front().layout.fields;
  return schema_from(name, parts.at(0).layout, parts.at(1).layout, parts.at(2).layout);
}

std::string spell_key(const KeyType& type, const Word* key) {
  if (type.kind == KeyType::Kind::unsigned_integer) return std::to_string(*key);
  if (type.kind == KeyType::Kind::signed_integer) return std::to_string(static_cast<std::int64_t>(*key));
  const auto* text = reinterpret_cast<const char*>(key);
  return {text, ::strnlen(text, type.words * sizeof(Word))};
}

void check_string_key(std::string_view text, std::size_t capacity) {
  if (text.size() > capacity) {
    throw Error(fmt::format("the key {:?}... has {} bytes, but the grain's kw::StringKey holds {}",
                            text.substr(0, capacity), text.size(), capacity));
  }
  if (text.find('\0') != std::string_view::npos)
    throw Error(fmt::format("the key {:?} holds a zero byte, which a kw::StringKey cannot", text));
}

}  // namespace kw::detail
