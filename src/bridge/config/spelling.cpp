#include "bridge/config/spelling.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <vector>

namespace kw::detail {
namespace {

/// Adding, dropping or changing a letter counts once, and so does swapping two neighbours.
std::size_t edit_distance(std::string_view word, std::string_view name) {
  std::vector<std::vector<std::size_t>> edits(word.size() + 1, std::vector<std::size_t>(name.size() + 1));
  std::iota(edits[0].begin(), edits[0].end(), 0);
  for (std::size_t i = 1; i <= word.size(); ++i) {
    edits[i][0] = i;
    for (std::size_t j = 1; j <= name.size(); ++j) {
      const std::size_t changed = edits[i - 1][j - 1] + (word[i - 1] == name[j - 1] ? 0 : 1);
      edits[i][j] = std::min({changed, edits[i - 1][j] + 1, edits[i][j - 1] + 1});
      const bool is_swap = i > 1 && j > 1 && word[i - 1] == name[j - 2] && word[i - 2] == name[j - 1];
      if (is_swap) edits[i][j] = std::min(edits[i][j], edits[i - 2][j - 2] + 1);
    }
  }
  return edits.back().back();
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
