#include "algorithms/scan.hpp"

#include <algorithm>

#include <kernway/algorithms/scan.hpp>

#include "algorithms/checks.hpp"
#include "algorithms/elementwise.hpp"
#include "algorithms/reduce.hpp"
#include "base/rounding.hpp"

namespace kw::detail {
namespace {

constexpr std::string_view scan_kernels = "algorithms/kernels/scan.hpp";

/// Through a bridge its atomics would bring the output to the host.
bool can_look_back(const Work& work, const Rows& rows, const Column& output) {
  const auto is_overwritten = [&](const Column& source) { return overlap(source, output); };
  return work.style() == Style::tiles && !work.is_bridged() && rows.types().size() == 1 &&
         output.type.size <= sizeof(std::uint64_t) && std::ranges::none_of(rows.sources(), is_overwritten);
}

void scan_in_one_pass(Work& work, const Rows& rows, const Column& output, const Function& operation,
                      const std::optional<Value>& initial) {
  constexpr std::size_t width = 256;
  const std::size_t depth = output.type.size <= sizeof(std::uint32_t) ? 16 : 8;
  const std::size_t tiles = divide_up(rows.size(), width * depth);
  const Column posts = work.allocate<std::uint32_t>(tiles * (output.type.size / sizeof(std::uint32_t) + 1));
  work.launch({"algorithms/kernels/look_back.hpp", "scan_tiles"},
              LaunchShape{.items = tiles * width, .group = width},
              {rows, operation, initial.has_value(), initial.value_or(zero_of(output.type)), rows.size(),
               constant(width), constant(depth), writable(posts), writable(output)});
}

void running_sum(Work& work, const Rows& rows, const Column& output, const std::optional<Value>& initial) {
  scan(work, rows.mapped({column_as(rows.types(), 0, output.type)}), output,
       operator_on(Function::Kind::plus, output.type), initial);
}

}  // namespace

void scan(Work& work, const Rows& rows, const Column& output, const Function& operation,
          const std::optional<Value>& initial) {
  if (can_look_back(work, rows, output)) return scan_in_one_pass(work, rows, output, operation, initial);
  const Chunks chunks = Chunks::of(work, rows.size());
  Column carries = work.allocate(output.type, 0);
  if (chunks.count() > 1) {
    const Columns totals = fold_chunks(work, rows, operation, chunks);
    carries = totals.front();
    scan(work, Rows(totals), carries, operation);
  }
  work.launch({scan_kernels, "scan_chunks"}, chunks.shape(),
              {rows, operation, initial.has_value(), initial.value_or(zero_of(output.type)), chunks.rows,
               chunks.length, carries, writable(output)});
}

void inclusive_sum(Work& work, const Rows& rows, const Column& output) {
  running_sum(work, rows, output, std::nullopt);
}

void exclusive_sum(Work& work, const Rows& rows, const Column& output) {
  running_sum(work, rows, output, zero_of(output.type));
}

void scan(const Target& target, const ScanRequest& request) {
  const auto& [input, heads, output, operation, initial] = request;
  Work work(target, std::string(heads ? "segmented_" : "") + (initial ? "exclusive_scan" : "inclusive_scan"));
  require_small_elements(work, output.type);
  require_same_size(work, "the input", input, "the output", output);
  require_apart_or_same(work, output, "the input", input);
  if (heads) {
    require_same_size(work, "the input", input, "the buffer of heads", *heads);
    require_apart_or_same(work, output, "the heads", *heads);
  }
  const Columns columns = heads ? Columns{input, *heads} : Columns{input};
  const Rows given(columns);
  std::vector<Function> conversions{column_as(given.types(), 0, output.type)};
  if (heads) conversions.push_back(column_as(given.types(), 1, element_type_of<bool>()));
  scan(work, given.mapped(conversions), output, operation, initial);
  work.finish();
}

}  // namespace kw::detail
