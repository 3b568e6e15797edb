// How stores record a grain type. The text is a stored format of its own, which does not follow the IR's.
#pragma once

#include <optional>
#include <string>

#include "grains/schema.hpp"

namespace kw::detail {

/// Leaves out what says nothing about the bytes: alignments, and the names of all types but messages.
std::string spell_schema(const Schema& schema);

/// Empty if the text is damaged or of another version. The result has no name.
std::optional<Schema> parse_schema(const std::string& text);

}  // namespace kw::detail
