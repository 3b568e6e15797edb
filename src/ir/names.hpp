// How the text form spells each enumeration.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "ir/module.hpp"

namespace kw::ir {

using Names = std::span<const std::string_view>;

Names names_for(Type);
Names names_for(Opcode);
Names names_for(MathFunction);
Names names_for(AtomicKind);
Names names_for(MemoryOrder);
Names names_for(MemoryScope);
Names names_for(MathMode);
Names names_for(Space);
Names names_for(Layout::Kind);

template <class Enum>
std::string_view name_of(Enum value) {
  return names_for(Enum{})[static_cast<std::size_t>(value)];
}

template <class Enum>
std::optional<Enum> from_name(std::string_view name) {
  const Names names = names_for(Enum{});
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

}  // namespace kw::ir
