#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace kw::cli {

/// The part of Python's literal syntax that .npy headers use.
struct PythonLiteral {
  enum class Kind : std::uint8_t { none, boolean, integer, string, tuple, list, dict };

  Kind kind = Kind::none;
  std::uint64_t number = 0;
  std::string text;                  ///< UTF-8.
  std::vector<PythonLiteral> items;  ///< A dict's keys and values alternate.
};

enum class Encoding : std::uint8_t { latin1, utf8 };

/// Throws kw::Error on anything else, or past 200 levels of brackets.
PythonLiteral parse_python_literal(std::string_view source, Encoding encoding);

/// A Python string literal for UTF-8 text.
std::string python_string(std::string_view text);

}  // namespace kw::cli
