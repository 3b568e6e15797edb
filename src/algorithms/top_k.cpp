// A sorted sample gives a row that very likely comes a little after the k-th. One pass collects the rows up
// to it, and only those are sorted. Ties go by the index, so the distribution of the keys does not matter.
#include "algorithms/top_k.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/format.h>
#include <kernway/algorithms/sort.hpp>

#include "algorithms/elementwise.hpp"
#include "algorithms/scan.hpp"
#include "algorithms/sort.hpp"
#include "base/rounding.hpp"

namespace kw::detail {
namespace {

constexpr std::size_t fewest_rows_to_sample = 4096;

/// Its columns are those of the rows, and then the index of each.
class Selection {
 public:
  Selection(Work& work, const Rows& rows, std::span<const Order> orders)
      : work_(work), rows_(rows), orders_(orders), types_(rows.types()) {
    constexpr std::size_t most_keys = std::numeric_limits<std::uint64_t>::digits;
    if (orders.size() > most_keys)
      work.refuse(fmt::format("there are {} keys, but at most {} are allowed", orders.size(), most_keys));
    types_.push_back(element_type_of<std::uint64_t>());
  }

  Columns first_rows(std::uint64_t k) {
    if (k == 0 || rows_.size() == 0) return work_.allocate(types_, 0);
    Columns leading = at_least(k);
    sort(work_, leading, orders_);
    if (leading.front().size() <= k) return leading;
    // A view would keep all the others alive.
    Columns first = work_.allocate(types_, k);
    write_rows(work_, Rows(leading).view(0, k), first);
    return first;
  }

 private:
  /// The first `k` rows and some more, or all, in their old order.
  Columns at_least(std::uint64_t k) {
    const Columns no_bound = work_.allocate(types_, 0);
    if (rows_.size() < fewest_rows_to_sample || k > rows_.size() / 2) return collect(1, no_bound);

    // This makes the sample about as large as the surplus.
    const auto stride = static_cast<std::uint32_t>(std::sqrt(static_cast<double>(rows_.size())) / 4);
    const Columns sample = collect(stride, no_bound);
    sort(work_, sample, orders_);
    const double expected = static_cast<double>(k) / stride;
    // Four standard deviations more. If that is not enough after all, the next bound is much later.
    for (auto rank = static_cast<std::size_t>(expected + 4 * std::sqrt(expected)) + 4;
         rank < sample.front().size(); rank *= 8) {
      Columns leading = collect(1, Rows(sample).view(rank, 1).sources());
      if (leading.front().size() >= k) return leading;
    }
    return collect(1, no_bound);
  }

  Columns collect(std::uint32_t stride, const Columns& bound) {
    constexpr std::string_view kernels = "algorithms/kernels/top_k.hpp";
    constexpr std::size_t marks_in_word = 32;
    constexpr std::size_t words_of_item = 8;
    std::uint64_t descending = 0;
    for (std::size_t i = 0; i < orders_.size(); ++i)
      descending |= std::uint64_t{orders_[i] == Order::descending} << i;
    const std::size_t looked_at = rows_.size() / stride;
    const Column marks = work_.allocate<std::uint32_t>(divide_up(looked_at, marks_in_word));
    work_.launch({kernels, "mark_leading_rows"}, looked_at,
                 {rows_, stride, bound, descending, constant(orders_.size()), writable(marks)});
    work_.checkpoint(marks);

    // The item past the last counts nothing, so its place is the total.
    const std::size_t items = divide_up(marks.size(), words_of_item);
    const Column places = work_.allocate<std::uint64_t>(items + 1);
    work_.launch({kernels, "count_marks"}, items + 1, {marks, words_of_item, writable(places)});
    exclusive_sum(work_, Rows(places), places);
    Columns collected = work_.allocate(types_, work_.read(places, items).as<std::uint64_t>());
    work_.launch({kernels, "collect_marked_rows"}, items,
                 {rows_.unfiltered(), stride, marks, words_of_item, places,
                  writable(Columns(collected.begin(), collected.end() - 1)), writable(collected.back())});
    return collected;
  }

  Work& work_;
  const Rows& rows_;
  std::span<const Order> orders_;
  std::vector<ElementType> types_;
};

}  // namespace

Columns top_k(Work& work, const Rows& rows, std::span<const Order> orders, std::uint64_t k) {
  Columns first = Selection(work, rows, orders).first_rows(k);
  first.pop_back();
  return first;
}

std::pair<Column, Column> top_k(const Target& target, const Column& values, std::size_t k, Order order) {
  Work work(target, "top_k");
  const Rows rows(values);
  const Columns first = Selection(work, rows, {&order, 1}).first_rows(k);
  work.finish();
  return {first[0], first[1]};
}

}  // namespace kw::detail
