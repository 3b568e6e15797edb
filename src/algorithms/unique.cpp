#include <algorithm>

#include <kernway/algorithms/sort.hpp>

#include "algorithms/compact.hpp"

namespace kw::detail {

Column unique(const Target& target, const Column& values) {
  Work work(target, "unique");
  const Column repeats = work.allocate<bool>(values.size());
  work.launch({"algorithms/kernels/unique.hpp", "mark_repeats"}, std::max<std::size_t>(values.size(), 1) - 1,
              {values, writable(repeats)});
  const Rows marked(Columns{repeats, values});
  const Function is_first{Function::Kind::logical_not, repeats.type, marked.types()};
  const Columns kept = compact(work, marked.filtered(is_first).picked(1, 1));
  work.finish();
  return kept.front();
}

}  // namespace kw::detail
