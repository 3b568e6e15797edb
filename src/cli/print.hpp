#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "cli/mapping.hpp"

namespace kw::cli {

enum class Notation : std::uint8_t { text, json };

/// Writes every value of an array to standard output, as nested lists. Each float has the fewest digits
/// that read back as the same value.
void print_array(const Mapping& mapping, std::span<const std::byte> memory, Notation notation);

std::string json_string(std::string_view text, Encoding encoding = Encoding::utf8);

}  // namespace kw::cli
