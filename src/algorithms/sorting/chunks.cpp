// All threads split the rows by their leading digit, until each bucket fits a cache. One thread then sorts
// it.
#include <algorithm>

#include "algorithms/elementwise.hpp"
#include "algorithms/kernels/sort_sizes.hpp"
#include "algorithms/scan.hpp"
#include "algorithms/sorting/radix.hpp"
#include "base/rounding.hpp"

namespace kw::detail {
namespace {

// Below this, one launch on one thread is done before several could share the work.
constexpr std::size_t fewest_rows_to_split = 32'768;
constexpr std::size_t rows_wanted_in_bucket = 4096;
constexpr std::size_t most_bytes_in_bucket = std::size_t{4} << 20U;
// Kernels count a chunk's rows in 32 bits.
constexpr std::size_t most_rows_in_chunk = std::size_t{1} << 30U;

LaunchShape lone_items(std::size_t count) { return {.items = count, .group = 1}; }

class ChunkSorter {
 public:
  ChunkSorter(Work& work, const Columns& rows, const SortKey& key)
      : work_(work),
        key_(key),
        threads_(std::max<std::size_t>(work.capabilities().max_compute_units, 1)),
        row_bytes_(row_bytes(rows)),
        longest_bucket_(std::max(fewest_rows_to_split, std::min(most_bytes_in_bucket / row_bytes_,
                                                                rows.front().size() / (2 * threads_)))) {}

  /// The result is in `rows`, wherever they are now.
  void sort(const Columns& rows, const Columns& spare, bool are_in_spare) {
    const std::size_t size = rows.front().size();
    if (size <= longest_bucket_) {
      if (key_.is_users_code()) survey_keys(work_, rows, key_);
      return sort_buckets(rows, spare, are_in_spare, work_.allocate<std::uint64_t>(1));
    }

    const KeySurvey survey = survey_keys(work_, are_in_spare ? spare : rows, key_);
    if (survey.is_sorted) return bring_back(rows, spare, are_in_spare);
    const unsigned shift = survey.bits() - std::min(survey.bits(), digit_bits_for(size));
    const Column starts =
        are_in_spare ? split(spare, rows, survey, shift) : split(rows, spare, survey, shift);
    if (shift == 0) return bring_back(rows, spare, !are_in_spare);

    std::vector bounds = work_.read_all<std::uint64_t>(starts);
    bounds.push_back(size);
    sort_buckets(rows, spare, !are_in_spare, starts);
    for (std::size_t i = 0; i + 1 < bounds.size(); ++i) {
      const std::size_t count = bounds[i + 1] - bounds[i];
      if (count > longest_bucket_)
        sort(Rows(rows).view(bounds[i], count).sources(), Rows(spare).view(bounds[i], count).sources(),
             !are_in_spare);
    }
  }

 private:
  static unsigned digit_bits_for(std::size_t size) {
    return std::clamp<unsigned>(std::bit_width(size / rows_wanted_in_bucket), 8, library::chunk_digit_bits);
  }

  void bring_back(const Columns& rows, const Columns& spare, bool are_in_spare) {
    if (are_in_spare) write_rows(work_, Rows(spare), rows);
  }

  /// Gives the first row of each bucket.
  Column split(const Columns& from, const Columns& to, const KeySurvey& survey, unsigned shift) {
    constexpr std::string_view kernels = "algorithms/kernels/sort_chunks.hpp";
    // This keeps the counts to a fiftieth of the rows' bytes.
    constexpr std::size_t bytes_for_each_count = 400;
    const std::size_t size = from.front().size();
    const std::size_t buckets = ((survey.highest - survey.lowest) >> shift) + 1;
    const std::size_t share =
        std::min(std::max(divide_up(size, 4 * threads_), buckets * bytes_for_each_count / row_bytes_),
                 most_rows_in_chunk);
    const std::size_t chunks = divide_up(size, share);
    const Column places = work_.allocate<std::uint64_t>(buckets * chunks);
    Column starts = work_.allocate<std::uint64_t>(buckets);
    work_.launch({kernels, "count_buckets"}, lone_items(chunks),
                 {from, key_.function, key_.is_descending, survey.lowest, shift, share, writable(places)});
    exclusive_sum(work_, Rows(places), places);
    work_.launch({kernels, "fill_buckets"}, lone_items(chunks),
                 {from, key_.function, key_.is_descending, survey.lowest, shift, share, places, writable(to),
                  writable(starts)});
    return starts;
  }

  void sort_buckets(const Columns& rows, const Columns& spare, bool are_in_spare, const Column& starts) {
    work_.launch({"algorithms/kernels/sort_buckets.hpp", "sort_buckets"}, lone_items(starts.size()),
                 {writable(rows), writable(spare), are_in_spare, key_.function, key_.is_descending, starts,
                  longest_bucket_});
  }

  Work& work_;
  const SortKey& key_;
  std::size_t threads_;
  std::size_t row_bytes_;
  /// A longer one would outgrow the caches, or leave other threads idle.
  std::size_t longest_bucket_;
};

}  // namespace

void sort_in_chunks(Work& work, const Columns& rows, const Columns& spare, const SortKey& key) {
  ChunkSorter(work, rows, key).sort(rows, spare, false);
}

}  // namespace kw::detail
