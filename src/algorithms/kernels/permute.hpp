#pragma once

#include <bit>

#include "algorithms/kernels/chunks.hpp"

namespace kw::library {

template <class Source, class Index, class Outputs>
void gather(const Source& source, std::span<const Index> indices, const Outputs& outputs) {
  typename Source::Row row;
  source.read(indices[global_id()], row);
  outputs.write(global_id(), row);
}

/// Each group owns `share` elements of the output, and goes through all the indices in order.
template <class T, class Index>
void scatter_in_order(std::span<const T> input, std::span<const Index> indices, std::size_t share,
                      std::span<T> output) {
  const std::size_t size = indices.size();
  const auto owned_from = [&](std::size_t first) {
    const std::size_t i = first + subgroup_lane();
    const std::size_t place = indices[std::min(i, size - 1)];
    return std::uint64_t{subgroup_ballot(i < size && place - group_id() * share < share)};
  };
  for (std::size_t step = 0, steps = (size + 63) / 64; step < steps; ++step) {
    const std::size_t first = step * 64;
    std::uint64_t bits = owned_from(first);
    bits |= owned_from(first + chunk_lanes) << chunk_lanes;
    if (subgroup_lane() != 0) continue;
    for (; bits != 0; bits &= bits - 1) {
      const std::size_t i = first + std::countr_zero(bits);
      output[indices[i]] = input[i];
    }
  }
}

/// Leaves in `claims` the last position that names each element.
template <class Index>
void claim_places(std::span<const Index> indices, std::span<std::uint32_t> claims) {
  const std::size_t i = global_id();
  const bool is_overruled = i + 1 < indices.size() && indices[i + 1] == indices[i];
  if (!is_overruled) atomic_max(claims[indices[i]], static_cast<std::uint32_t>(i));
}

template <class T, class Index>
void scatter_claimed(std::span<const T> input, std::span<const Index> indices,
                     std::span<const std::uint32_t> claims, std::span<T> output) {
  const std::size_t i = global_id();
  if (claims[indices[i]] == i) output[indices[i]] = input[i];
}

}  // namespace kw::library
