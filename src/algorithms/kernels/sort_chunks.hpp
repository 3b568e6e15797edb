// Splits rows into buckets of about equal size. A group is one item, which works alone.
//
// An image's leading digit picks a bin. Sparse bins share a bucket, and a crowded one is spread over several
// by its next bits, which evens out skewed keys such as floats.
#pragma once

#include "algorithms/kernels/sampling.hpp"
#include "algorithms/kernels/sort_survey.hpp"

namespace kw::library {

inline constexpr std::size_t chunk_digits = std::size_t{1} << chunk_digit_bits;

inline std::size_t leading_digit(std::uint64_t image, std::uint64_t lowest, unsigned shift) {
  return ((image - lowest) >> shift) % chunk_digits;
}

struct BucketMap {
  static constexpr std::uint32_t shifts = 64;
  /// Sums wrap around at this.
  static constexpr std::uint32_t numbers = 2 * chunk_digits;

  std::uint64_t lowest;
  unsigned shift;
  /// For each bin: how far to shift an image's distance to the lowest, and above that what to add.
  std::span<const std::uint32_t> routes;

  static std::uint32_t route(std::uint64_t distance, unsigned shift, std::size_t bucket) {
    return static_cast<std::uint32_t>(bucket - (distance >> shift)) * shifts + shift;
  }

  std::size_t bucket_of(std::uint64_t image) const {
    const std::uint32_t route = routes[(image - lowest) >> shift];
    return (((image - lowest) >> route % shifts) + route / shifts) % numbers;
  }
};

/// One item makes the routes from a sample, which has samples_in_bucket rows for each bucket that is wanted.
/// Bucket n gets the images from `bounds[n]` to below `bounds[n + 1]`. With no sample, each bin is a bucket.
template <class Rows, class Key>
void plan_buckets(const Rows& rows, const Key& key, bool descending, std::uint64_t lowest, unsigned shift,
                  std::size_t samples, std::span<std::uint32_t> routes, std::span<std::uint64_t> bounds) {
  KW_SHARED std::uint32_t tally[chunk_digits];
  const Imager<Key> image{key, descending};
  for (std::size_t bin = 0; bin < routes.size(); ++bin) tally[bin] = samples == 0 ? samples_in_bucket : 0;
  for (std::size_t i = 0; i < samples; ++i)
    ++tally[leading_digit(image.at(rows, sampled_row(i, row_count(rows) / samples)), lowest, shift)];

  std::size_t buckets = group_id();
  std::size_t in_last = samples_in_bucket;
  for (std::size_t bin = 0; bin < routes.size(); ++bin) {
    const std::uint64_t distance = std::uint64_t{bin} << shift;
    const std::size_t fills = tally[bin] / samples_in_bucket;
    const unsigned more_bits = std::min<unsigned>(std::bit_width(fills / 2), shift);
    // The last test narrows the keys of every bucket, even if the sample misleads.
    if (in_last >= samples_in_bucket || fills > 1 || bin % most_bins_in_bucket == 0) {
      in_last = 0;
      for (std::uint64_t part = 0; part >> more_bits == 0; ++part)
        bounds[buckets++] = lowest + distance + (part << (shift - more_bits));
    }
    in_last += tally[bin];
    routes[bin] = BucketMap::route(distance, shift - more_bits, buckets - (std::size_t{1} << more_bits));
  }
  bounds[buckets] = lowest + (std::uint64_t{routes.size()} << shift);
}

/// `counts` has a row for each bucket, and a column for each chunk.
template <class Rows, class Key>
void count_buckets(const Rows& rows, const Key& key, bool descending, std::uint64_t lowest, unsigned shift,
                   std::span<const std::uint32_t> routes, std::size_t share,
                   std::span<std::uint64_t> counts) {
  KW_SHARED std::uint32_t tally[BucketMap::numbers];
  const Imager<Key> image{key, descending};
  const BucketMap map{lowest, shift, routes};
  const std::size_t buckets = counts.size() / group_count();
  const std::size_t begin = group_id() * share;
  const std::size_t end = std::min(begin + share, row_count(rows));
  for (std::size_t bucket = 0; bucket < buckets; ++bucket) tally[bucket] = 0;
  for (std::size_t i = begin; i < end; ++i) ++tally[map.bucket_of(image.at(rows, i))];
  for (std::size_t bucket = 0; bucket < buckets; ++bucket)
    counts[bucket * group_count() + group_id()] = tally[bucket];
}

/// `places` is the exclusive sum of those counts. `starts` gets the first place of each bucket.
template <class From, class Key, class To>
void fill_buckets(const From& from, const Key& key, bool descending, std::uint64_t lowest, unsigned shift,
                  std::span<const std::uint32_t> routes, std::size_t share,
                  std::span<const std::uint64_t> places, const To& to, std::span<std::uint64_t> starts) {
  KW_SHARED std::uint64_t next[most_buckets(chunk_digits, chunk_digits)];
  const Imager<Key> image{key, descending};
  const BucketMap map{lowest, shift, routes};
  const std::size_t begin = group_id() * share;
  const std::size_t end = std::min(begin + share, row_count(from));
  for (std::size_t bucket = 0; bucket < starts.size(); ++bucket) {
    next[bucket] = places[bucket * group_count() + group_id()];
    if (group_id() == 0) starts[bucket] = next[bucket];
  }
  for (std::size_t i = begin; i < end; ++i) {
    const auto row = row_at(from, i);
    to.write(next[map.bucket_of(image(row))]++, row);
  }
}

}  // namespace kw::library
