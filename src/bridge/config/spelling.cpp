#include "bridge/config/spelling.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <vector>

namespace kw::detail {
namespace {

/// Levenshtein's.
std::size_t edit_distance(std::string_view word, std::string_view name) {
  std::vector<std::size_t> row(name.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : word) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == name[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::size_t nearest_name(std::string_view word, std::span<const std::string> names) {
  constexpr std::size_t longest_compared = 64;
  std::string plain(word.substr(0, longest_compared));
  for (char& letter : plain) {
    letter = letter == '-' ? '_' : static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  const auto remoteness = [&](const std::string& name) {
    const std::size_t distance = edit_distance(plain, name);
    // People leave out whole words, as in `timeout` for `launch_timeout`.
    const bool is_part = plain.size() > 3 && name.find(plain) != std::string::npos;
    return std::pair(is_part ? std::min<std::size_t>(distance, 2) : distance, distance);
  };
  return std::ranges::min_element(names, {}, remoteness) - names.begin();
}

}  // namespace kw::detail
