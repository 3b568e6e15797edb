#include "algorithms/compact.hpp"

#include <algorithm>

#include <kernway/algorithms/compact.hpp>

#include "algorithms/checks.hpp"
#include "algorithms/elementwise.hpp"
#include "algorithms/scan.hpp"
#include "base/rounding.hpp"

namespace kw::detail {
namespace {

constexpr std::string_view compact_kernels = "algorithms/kernels/compact.hpp";

std::uint64_t count_within(std::uint64_t total, std::uint64_t first, std::uint64_t count) {
  return std::min(count, total - std::min(first, total));
}

}  // namespace

void mark_rows(Work& work, const Rows& rows, const Chunks& chunks, const Column& marks,
               const Column& counts) {
  work.launch({compact_kernels, "mark_rows"}, chunks.shape(),
              {rows, chunks.rows, chunks.length, writable(marks), writable(counts)});
}

// The filters run once, since another kernel or device might round a borderline row the other way.
Columns compact(Work& work, const Rows& rows, std::uint64_t first, std::uint64_t count) {
  if (count_within(rows.size(), first, count) == 0) return work.allocate(rows.types(), 0);
  if (!rows.is_filtered()) {
    const Rows part = rows.view(first, count_within(rows.size(), first, count));
    Columns outputs = work.allocate(rows.types(), part.size());
    write_rows(work, part, outputs);
    return outputs;
  }

  const Chunks chunks = Chunks::of(work, rows.size());
  // One buffer, so that a checkpoint has both from the same run.
  const std::size_t mark_words = round_up(rows.size(), Chunks::granule) / 64;
  const Column both = work.allocate<std::uint64_t>(mark_words + chunks.count());
  const Column marks{both.view(0, mark_words).bytes, element_type_of<std::uint32_t>()};
  const Column ends = both.view(mark_words, chunks.count());
  mark_rows(work, rows, chunks, marks, ends);
  work.checkpoint(both);
  inclusive_sum(work, Rows(ends), ends);
  const std::uint64_t wanted =
      count_within(work.read(ends, ends.size() - 1).as<std::uint64_t>(), first, count);
  Columns outputs = work.allocate(rows.types(), wanted);
  if (wanted == 0) return outputs;

  const bool uses_lanes = work.style() == Style::tiles;
  work.launch({compact_kernels, uses_lanes ? "copy_marked_by_lanes" : "copy_marked_in_turn"},
              uses_lanes ? chunks.shape() : LaunchShape{.items = chunks.count(), .group = 1},
              {rows.unfiltered(), chunks.rows, chunks.length, marks, ends, first, wanted, writable(outputs)});
  return outputs;
}

Column compact(const Target& target, const Columns& inputs, const Function& predicate) {
  Work work(target, "compact");
  require_same_size(work, "the input", inputs.front(), "the buffer of flags", inputs.back());
  const Columns kept = compact(work, Rows(inputs).filtered(predicate).picked(0, 1));
  work.finish();
  return kept.front();
}

}  // namespace kw::detail
