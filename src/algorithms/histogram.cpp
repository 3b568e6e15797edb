#include "algorithms/histogram.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/format.h>
#include <kernway/algorithms/histogram.hpp>

#include "algorithms/checks.hpp"
#include "algorithms/chunks.hpp"
#include "algorithms/elementwise.hpp"
#include "algorithms/histogram_edges.hpp"
#include "base/rounding.hpp"

namespace kw::detail {
namespace {

constexpr std::string_view histogram_kernels = "algorithms/kernels/histogram.hpp";

// A table gets no more than this and a chunk, so its counters fit 32 bits on any input.
constexpr std::size_t most_rows_for_a_table = std::size_t{1} << 31U;

/// How the rows are shared out among groups, and the groups among tables of counters.
struct Tallying {
  bool is_alone;
  LaunchShape shape;
  std::size_t chunk_length;
  std::size_t tables;
  /// A bin has two to this power of counters in each table.
  std::uint32_t spread;
};

/// So few that they take less memory and time than the input.
std::size_t table_count(std::size_t rows, std::size_t counters, std::size_t wanted) {
  return std::max<std::size_t>(std::min(wanted, rows / counters), divide_up(rows, most_rows_for_a_table));
}

Tallying tallying_alone(std::size_t rows, std::size_t bins, std::size_t threads) {
  constexpr std::size_t most_spread_bins = 2048;
  constexpr std::size_t least_rows_for_a_thread = 16384;
  const std::uint32_t spread = bins <= most_spread_bins ? 2 : 0;
  const std::size_t wanted = std::min<std::size_t>(threads, divide_up(rows, least_rows_for_a_thread));
  const Chunks chunks{rows,
                      round_up(divide_up(rows, table_count(rows, bins << spread, wanted)), Chunks::granule)};
  return {true, chunks.shape(), chunks.length, chunks.count(), spread};
}

Tallying tallying_together(std::size_t rows, std::size_t bins, std::size_t units) {
  constexpr std::size_t group = 256;
  constexpr std::size_t step = 4 * group;
  constexpr std::size_t groups_per_unit = 8;
  constexpr std::size_t longest_chunk = std::size_t{1} << 24U;
  // OpenCL promises 32 KiB, and a multiprocessor should hold several groups.
  constexpr std::size_t most_shared_bins = 4096;
  // More tables spread a hot bin's atomics, for as long as they stay in the cache.
  constexpr std::size_t most_tables = 16;
  constexpr std::size_t cached_counters = std::size_t{1} << 22U;
  const std::size_t length =
      std::min<std::size_t>(round_up(divide_up(rows, units * groups_per_unit), step), longest_chunk);
  const LaunchShape shape{.items = divide_up(rows, length) * group,
                          .group = group,
                          .shared_bytes = std::min(bins, most_shared_bins) * sizeof(std::uint32_t)};
  return {false, shape, length, table_count(rows, bins, std::min(most_tables, cached_counters / bins)), 0};
}

/// `binning` is what the kernel takes between the rows and the number of bins.
template <class... Binning>
void count_bins(Work& work, std::string_view kernel, const Rows& rows, const Column& counts,
                const Binning&... binning) {
  const std::size_t bins = counts.size();
  const std::size_t units = work.compute_units();
  const Tallying plan =
      (work.style() == Style::tiles ? tallying_together : tallying_alone)(rows.size(), bins, units);
  const Column tables = work.allocate<std::uint32_t>(plan.tables * (bins + 1) << plan.spread);
  const Value bin_count = bins <= std::numeric_limits<std::int32_t>::max()
                              ? Value::of(static_cast<std::uint32_t>(bins))
                              : Value::of<std::uint64_t>(bins);
  work.launch({histogram_kernels, kernel}, plan.shape,
              {constant(plan.is_alone ? 1 : 0), rows, binning..., bin_count, rows.size(), plan.chunk_length,
               plan.is_alone ? plan.spread : static_cast<std::uint32_t>(plan.tables), writable(tables)});
  work.launch({histogram_kernels, "add_tallies"}, bins, {tables, plan.tables, plan.spread, writable(counts)});
}

void require_room_for_counts(const Work& work, const Column& input, const Column& counts) {
  require_apart(work, counts, "the input", input);
  const std::size_t bits =
      8 * counts.type.size - (counts.type.kind == ElementType::Kind::signed_integer ? 1 : 0);
  const std::uint64_t most = ~std::uint64_t{0} >> (64 - bits);
  if (input.size() <= most) return;
  work.refuse(fmt::format("the input has {} elements, but a count holds at most {}; use std::uint64_t counts",
                          input.size(), most));
}

void count_between_edges(Work& work, const Column& input, const Column& counts, const EvenBins& bins) {
  const Rows given(input);
  count_bins(work, "tally_range", given.mapped({column_as(given.types(), 0, bins.edges.type)}), counts,
             bins.edges, bins.first, bins.last, bins.scale, bins.shift);
}

}  // namespace

void histogram(const Target& target, const Column& input, const Column& counts) {
  Work work(target, "histogram");
  require_room_for_counts(work, input, counts);
  if (input.size() == 0 || counts.size() == 0) {
    fill(work, counts, zero_of(counts.type));
  } else {
    count_bins(work, "tally_integers", Rows(input), counts);
  }
  work.finish();
}

void histogram(const Target& target, const Column& input, const Column& counts, long double low,
               long double high) {
  Work work(target, "histogram");
  require_room_for_counts(work, input, counts);
  if (!(low < high) || std::isinf(static_cast<double>(low)) || std::isinf(static_cast<double>(high))) {
    work.refuse(
        fmt::format("the range is from {} to {}, but it must be finite, and low must be less than high",
                    static_cast<double>(low), static_cast<double>(high)));
  }
  const bool is_empty = input.size() == 0 || counts.size() == 0;
  if (const auto bins = is_empty ? std::nullopt : even_bins(input.type, low, high, counts.size())) {
    count_between_edges(work, input, counts, *bins);
  } else {
    fill(work, counts, zero_of(counts.type));
  }
  work.finish();
}

void histogram_by_edges(const Target& target, const Column& input, const Column& counts,
                        const Column& edges) {
  Work work(target, "histogram");
  require_room_for_counts(work, input, counts);
  require_shape(work, "the buffer of edges", edges, {1, counts.size() + 1});
  if (input.size() == 0 || counts.size() == 0) {
    fill(work, counts, zero_of(counts.type));
  } else {
    count_between_edges(
        work, input, counts,
        {edges.view(0, counts.size()), work.read(edges), work.read(edges, counts.size()), 0, 0});
  }
  work.finish();
}

}  // namespace kw::detail
