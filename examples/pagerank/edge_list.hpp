// Reads a text file with an edge on each line: two ids, parted by blanks or a comma.
#pragma once

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <istream>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

struct Edge {
  std::uint64_t from;
  std::uint64_t to;
};

inline void skip_blanks(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
}

/// Removes the first field from `line`, with the separator after it.
inline std::string_view take_field(std::string_view& line) {
  const std::string_view field = line.substr(0, line.find_first_of(" \t,"));
  line.remove_prefix(field.size());
  skip_blanks(line);
  if (line.starts_with(',')) line.remove_prefix(1);
  skip_blanks(line);
  return field;
}

inline std::optional<std::uint64_t> parse_number(std::string_view text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

inline bool is_word(std::string_view field) {
  if (field.starts_with('"')) field.remove_prefix(1);
  return !field.empty() && std::isalpha(static_cast<unsigned char>(field.front())) != 0;
}

/// As std::getline, for lines that end in LF, CRLF or CR.
inline bool read_line(std::istream& input, std::string& line) {
  line.clear();
  char c = 0;
  while (input.get(c) && c != '\n' && c != '\r') line += c;
  if (c == '\r' && input.peek() == '\n') input.ignore();
  return input || !line.empty();
}

/// Passes over comments, a heading such as `from,to`, and further fields such as a weight.
inline std::vector<Edge> read_edges(std::istream& input, const std::string& name) {
  std::vector<Edge> edges;
  bool may_be_heading = true;
  std::string text;
  for (std::size_t number = 1; read_line(input, text); ++number) {
    constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
    std::string_view line = text;
    if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
    if (line.starts_with("%%MatrixMarket"))
      throw std::runtime_error(name + " is a Matrix Market file, whose line of sizes would pass for an edge");
    skip_blanks(line);
    if (line.empty() || line.starts_with('#') || line.starts_with('%')) continue;

    const std::string_view first = take_field(line);
    const std::string_view second = take_field(line);
    if (std::exchange(may_be_heading, false) && is_word(first) && is_word(second)) continue;
    const std::optional from = parse_number(first);
    const std::optional to = parse_number(second);
    if (!from || !to) {
      std::string shown = text.substr(0, 60);
      std::ranges::replace_if(shown, [](unsigned char c) { return std::isprint(c) == 0 && c != '\t'; }, '?');
      throw std::runtime_error(name + ":" + std::to_string(number) +
                               ": expected two ids from 0 to 2^64 - 1, but found '" + shown + "'");
    }
    edges.push_back({*from, *to});
  }
  if (!input.eof()) throw std::runtime_error("cannot read " + name + ": " + std::strerror(errno));
  if (edges.empty()) throw std::runtime_error(name + " has no edges");
  return edges;
}
