#include "algorithms/sorting/radix.hpp"

#include <algorithm>

#include "algorithms/kernels/sort_sizes.hpp"
#include "base/rounding.hpp"

namespace kw::detail {

KeySurvey survey_keys(Work& work, const Columns& rows, const SortKey& key) {
  constexpr std::size_t most_groups = 1024;
  constexpr std::size_t fewest_pairs = 4096;
  // One vector, so that a thread reads its rows in order.
  constexpr std::size_t chunk_items = 16;
  const std::size_t items = work.style() == Style::chunks ? chunk_items : library::tile_items;
  const std::size_t pairs = rows.front().size() - 1;
  const std::size_t share = round_up(divide_up(pairs, most_groups), fewest_pairs);
  const std::size_t groups = divide_up(pairs, share);
  const Column findings = work.allocate<std::uint64_t>(3 * groups);
  work.launch({"algorithms/kernels/sort_survey.hpp", "survey_keys"},
              {.items = groups * items, .group = items},
              {rows, key.function, key.is_descending, share, writable(findings)});

  const std::vector found = work.read_all<std::uint64_t>(findings);
  KeySurvey survey{found[0], found[1], true};
  for (std::size_t i = 0; i < found.size(); i += 3) {
    survey.lowest = std::min(survey.lowest, found[i]);
    survey.highest = std::max(survey.highest, found[i + 1]);
    survey.is_sorted &= found[i + 2] == 0;
  }
  return survey;
}

std::size_t row_bytes(const Columns& columns) {
  std::size_t bytes = 0;
  for (const Column& column : columns) bytes += column.type.size;
  return bytes;
}

}  // namespace kw::detail
