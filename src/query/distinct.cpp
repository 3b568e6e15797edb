#include "query/distinct.hpp"

#include <array>

#include "algorithms/permute.hpp"
#include "algorithms/sort.hpp"
#include "query/grouping.hpp"

namespace kw::detail {

Columns distinct(Work& work, const Rows& rows, std::size_t key_count) {
  const Rows numbered = rows.picked(0, key_count).numbered();
  const std::array lowest{operator_on(Function::Kind::minimum, numbered.types().back())};
  const Column firsts = group(work, numbered, key_count, lowest).at(key_count);
  sort(work, {firsts}, std::array{Order::ascending});

  const Rows kept = rows.unfiltered().picked(key_count, rows.types().size() - key_count);
  Columns columns = work.allocate(kept.types(), firsts.size());
  gather(work, kept, firsts, columns);
  return columns;
}

}  // namespace kw::detail
