#include "algorithms/reduce.hpp"

#include <deque>
#include <utility>

#include "algorithms/checks.hpp"
#include "algorithms/compact.hpp"

namespace kw::detail {
namespace {

constexpr std::string_view reduce_kernels = "algorithms/kernels/reduce.hpp";

// Users rely on the bits that follow from this, and from the tree in fold_chunks.
constexpr std::size_t reproducible_chunk_length = 4096;

/// The extremes of chunks, of chunks of those, and so on, which lead a search down to one row.
class ExtremeTree {
 public:
  ExtremeTree(Work& work, const Rows& rows, Function::Kind kind)
      : work_(work), is_minimum_(kind == Function::Kind::minimum) {
    const Function operation = operator_on(kind, rows.types().front());
    Rows level = rows;
    do {
      const Chunks chunks = Chunks::of(work, level.size());
      levels_.emplace_front(level, chunks.length);
      level = Rows(fold_chunks(work, level, operation, chunks));
    } while (level.size() > 1);
    extreme_ = work.read(level.sources().front());
  }

  [[nodiscard]] const Value& extreme() const { return extreme_; }

  /// The first row that lies at the bound, or beyond it on the extreme's side.
  [[nodiscard]] std::optional<std::size_t> find(const Value& bound) const {
    const Column position = work_.allocate<std::uint64_t>(1);
    std::size_t found = 0;
    for (const auto& [rows, length] : levels_) {
      const std::size_t first = found * length;
      const std::size_t count = std::min(length, rows.size() - first);
      work_.launch({reduce_kernels, "find_reaching"}, subgroups(1),
                   {rows.view(first, count), bound, is_minimum_, count, writable(position)});
      const auto offset = work_.read(position).as<std::uint64_t>();
      if (offset == count) return std::nullopt;
      found = first + offset;
    }
    return found;
  }

 private:
  Work& work_;
  bool is_minimum_;
  /// The topmost first, each with the length of its chunks.
  std::deque<std::pair<Rows, std::size_t>> levels_;
  Value extreme_;
};

}  // namespace

Columns fold_chunks(Work& work, const Rows& rows, const Function& operation, const Chunks& chunks) {
  Columns totals = work.allocate(rows.types(), chunks.count());
  work.launch({reduce_kernels, "fold_chunks"}, chunks.shape(),
              {rows, operation, chunks.rows, chunks.length, writable(totals),
               writable(work.allocate<std::uint64_t>(0))});
  return totals;
}

Reduced reduce(Work& work, const Rows& rows, const Function& operation, Reduction reduction) {
  require_small_elements(work, operation.result);
  if (rows.size() == 0) return {};
  const bool is_reproducible = reduction == Reduction::reproducible;
  const MathMode math = is_reproducible ? MathMode::strict : MathMode::precise;
  // Of the last level's chunks. Only filtered rows are counted.
  Columns totals;
  Column counts;
  const auto fold = [&](std::string_view kernel, std::size_t size, const auto&... source) {
    const Chunks chunks = is_reproducible ? Chunks{size, reproducible_chunk_length} : Chunks::of(work, size);
    totals = work.allocate(rows.types(), chunks.count());
    counts = work.allocate<std::uint64_t>(rows.is_filtered() ? chunks.count() : 0);
    work.launch({reduce_kernels, kernel, math}, chunks.shape(),
                {source..., operation, size, chunks.length, writable(totals), writable(counts)});
  };
  fold("fold_chunks", rows.size(), rows);
  // The sources are copies, since each fold replaces the totals.
  while (totals.front().size() > 1) {
    if (rows.is_filtered()) {
      fold("fold_totals", counts.size(), Column(totals.front()), Column(counts));
    } else {
      fold("fold_chunks", totals.front().size(), Columns(totals));
    }
  }
  const std::uint64_t count = rows.is_filtered() ? work.read(counts).as<std::uint64_t>() : rows.size();
  if (count == 0) return {};
  return {work.read(totals.front()), count};
}

std::optional<Value> sum(Work& work, const Rows& rows, Function value) {
  const Function plus = operator_on(Function::Kind::plus, value.result);
  if (!rows.is_filtered()) return reduce(work, rows.mapped({value}), plus).value;
  // The kernel widens it.
  if (value.kind == Function::Kind::column || value.kind == Function::Kind::member)
    value.result = value.member;
  const Chunks chunks = Chunks::of(work, rows.size());
  const Columns totals{work.allocate(plus.result, chunks.count())};
  work.launch({reduce_kernels, "sum_chunks"}, chunks.shape(),
              {rows.mapped({value}), plus, chunks.rows, chunks.length, writable(totals)});
  return reduce(work, Rows(totals), plus).value;
}

std::uint64_t count_rows(Work& work, const Rows& rows) {
  if (!rows.is_filtered()) return rows.size();
  const Chunks chunks = Chunks::of(work, rows.size());
  const Column counts = work.allocate<std::uint64_t>(chunks.count());
  mark_rows(work, rows, chunks, work.allocate<std::uint32_t>(0), counts);
  const Reduced sum = reduce(work, Rows(counts), operator_on(Function::Kind::plus, counts.type));
  return sum.value ? sum.value->as<std::uint64_t>() : 0;
}

std::optional<std::size_t> find_at_least(Work& work, const Rows& rows, const Value& bound) {
  if (rows.size() == 0) return std::nullopt;
  return ExtremeTree(work, rows, Function::Kind::maximum).find(bound);
}

std::optional<Value> reduce(const Target& target, std::string_view name, const Columns& inputs,
                            const Function& function, const Function& operation, Reduction reduction) {
  Work work(target, name);
  require_same_size(work, "the first input", inputs.front(), "the second", inputs.back());
  return reduce(work, Rows(inputs).mapped({function}), operation, reduction).value;
}

std::optional<std::size_t> find_extreme(const Target& target, const Column& input, Function::Kind kind) {
  Work work(target, kind == Function::Kind::minimum ? "arg_min" : "arg_max");
  if (input.size() == 0) return std::nullopt;
  const ExtremeTree tree(work, Rows(input), kind);
  return tree.find(tree.extreme());
}

}  // namespace kw::detail
