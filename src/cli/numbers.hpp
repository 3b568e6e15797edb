// Numbers as people type them. Every function throws UsageError on other text or a value out of range.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "ir/layout.hpp"

namespace kw::cli {

/// A whole number from 0 to 2^63 - 1, in decimal, in hexadecimal or like `1e6`.
std::uint64_t parse_count(std::string_view text);

std::vector<std::uint64_t> parse_counts(std::string_view text, char separator);

/// A finite number of 0 or more.
double parse_amount(std::string_view text);

bool is_scalar(const ir::Layout& layout);

/// The bits of a number, `true`, `false` or an enumerator's name as a value of a scalar type.
std::uint64_t parse_scalar(std::string_view text, const ir::Layout& layout);

}  // namespace kw::cli
