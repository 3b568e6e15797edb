// Each kernel looks at one row of every `stride`.
#pragma once

#include "algorithms/kernels/keys.hpp"
#include "algorithms/kernels/sampling.hpp"

namespace kw::library {

inline constexpr std::size_t marks_in_word = 32;

/// Marks the rows that pass the filters and that a sort would not put after the bound, if there is one. That
/// is a row and its index. Bit n of `descending` is for key n.
template <class Source, class Bound, std::size_t key_count>
void mark_leading_rows(const Source& source, std::uint32_t stride, const Bound& bound,
                       std::uint64_t descending, std::integral_constant<std::size_t, key_count> /*tag*/,
                       std::span<std::uint32_t> marks) {
  const auto& bound_index = get<Source::Row::width>(bound.spans);
  typename Source::Row row;
  bool is_marked =
      stride == 1 ? source.read(global_id(), row) : source.read(sampled_row(global_id(), stride), row);
  if (!bound_index.empty()) {
    bool leads = global_id() <= bound_index[0];
    for_each_index<key_count>([&](auto from_last) {
      constexpr std::size_t column = key_count - 1 - from_last;
      const bool is_descending = (descending >> column & 1U) != 0;
      const auto own = key_image(get<column>(row), is_descending);
      const auto limit = key_image(get<column>(bound.spans)[0], is_descending);
      leads = own < limit || (own == limit && leads);
    });
    is_marked &= leads;
  }
  const std::uint32_t word = subgroup_ballot(is_marked);
  if (subgroup_lane() == 0) marks[global_id() / marks_in_word] = word;
}

/// An item counts the marks of `share` words.
inline void count_marks(std::span<const std::uint32_t> marks, std::size_t share,
                        std::span<std::uint64_t> counts) {
  std::uint32_t count = 0;
  const std::size_t end = std::min((global_id() + 1) * share, marks.size());
  for (std::size_t i = global_id() * share; i < end; ++i) count += std::popcount(marks[i]);
  counts[global_id()] = count;
}

/// Writes each marked row and its index. `places` is the exclusive sum of the counts.
template <class Source, class Outputs>
void collect_marked_rows(const Source& source, std::uint32_t stride, std::span<const std::uint32_t> marks,
                         std::size_t share, std::span<const std::uint64_t> places, const Outputs& outputs,
                         std::span<std::uint64_t> indices) {
  const std::size_t end = places[global_id() + 1];
  std::size_t word = global_id() * share;
  for (std::size_t place = places[global_id()]; place < end; ++word) {
    for (std::uint32_t left = marks[word]; left != 0; left &= left - 1) {
      const std::size_t index = sampled_row(word * marks_in_word + std::countr_zero(left), stride);
      outputs.write(place, row_at(source, index));
      indices[place++] = index;
    }
  }
}

}  // namespace kw::library
