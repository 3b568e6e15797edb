#include <algorithm>
#include <functional>
#include <utility>

#include <fmt/format.h>
#include <kernway/algorithms/sparse.hpp>

#include "algorithms/checks.hpp"
#include "base/rounding.hpp"

namespace kw::detail {
namespace {

constexpr std::string_view sparse_kernels = "algorithms/kernels/sparse.hpp";

/// The device says only that something is wrong. To say what, the host looks at the indices.
template <class Describe>
std::string describe_indices(const Column& indices, const Describe& describe) {
  const bool is_signed = indices.type.kind == ElementType::Kind::signed_integer;
  if (indices.type.size == sizeof(std::uint32_t))
    return is_signed ? describe(indices.as<std::int32_t>().read())
                     : describe(indices.as<std::uint32_t>().read());
  return is_signed ? describe(indices.as<std::int64_t>().read())
                   : describe(indices.as<std::uint64_t>().read());
}

std::string describe_bad_offsets(const Column& offsets, std::size_t entries) {
  return describe_indices(offsets, [&](const auto& all) {
    if (all.front() != 0) return fmt::format("offsets[0] is {}, but must be 0", all.front());
    if (const auto fall = std::ranges::adjacent_find(all, std::greater{}); fall != all.end())
      return fmt::format("offsets[{}] is {}, which is below the {} before it", fall - all.begin() + 1,
                         fall[1], fall[0]);
    return fmt::format("the last offset is {}, but the matrix has {} values", all.back(), entries);
  });
}

std::string describe_bad_columns(const Column& columns, std::size_t width) {
  return describe_indices(columns, [&](const auto& all) {
    const auto bad =
        std::ranges::find_if(all, [&](auto column) { return static_cast<std::size_t>(column) >= width; });
    if (bad == all.end()) return std::string("the columns changed during the call");
    return fmt::format("columns[{}] is {}, but the input has {} elements", bad - all.begin(), *bad, width);
  });
}

struct Carries {
  Carries(Work& work, const ElementType& type, std::size_t count)
      : rows(work.allocate<std::uint64_t>(count)), sums(work.allocate(type, count)) {}

  Column rows;
  Column sums;
};

void add_carries(Work& work, Carries carries, const Column& output) {
  constexpr std::size_t share = 32;
  while (carries.rows.size() > 1) {
    const Carries next(work, output.type, divide_up(carries.rows.size(), share));
    work.launch(
        {sparse_kernels, "add_carries"}, next.rows.size(),
        {carries.rows, carries.sums, share, writable(output), writable(next.rows), writable(next.sums)});
    carries = next;
  }
}

}  // namespace

void sparse_multiply(const Target& target, const Column& offsets, const Column& columns, const Column& values,
                     const Column& input, const Column& output) {
  Work work(target, "sparse_multiply");
  if (offsets.size() != output.size() + 1) {
    work.refuse(fmt::format("an output of {} elements needs {} offsets, but the matrix has {}", output.size(),
                            output.size() + 1, offsets.size()));
  }
  require_same_size(work, "the buffer of columns", columns, "that of values", values);
  require_apart(work, output, "the input", input);
  for (const Column* part : {&offsets, &columns, &values}) require_apart(work, output, "the matrix", *part);

  const Column is_malformed = work.allocate<std::uint32_t>(1);
  const auto found_fault = [&] { return work.read(is_malformed).as<std::uint32_t>() != 0; };
  work.launch({sparse_kernels, "check_offsets"}, offsets.size(),
              {offsets, values.size(), writable(is_malformed)});
  if (found_fault()) work.refuse(describe_bad_offsets(offsets, values.size()));

  // A GPU needs many items, whose neighbours share lines of the cache.
  const bool is_alone = work.style() == Style::chunks;
  const std::size_t share = is_alone ? 16384 : 16;
  const Carries carries(work, output.type, divide_up(output.size() + values.size(), share));
  work.launch({sparse_kernels, "multiply_shares"},
              {.items = carries.rows.size(), .group = is_alone ? 1 : 128},
              {constant(is_alone ? 1 : 0), offsets, columns, values, input, share, writable(output),
               writable(carries.rows), writable(carries.sums), writable(is_malformed)});
  if (found_fault()) work.refuse(describe_bad_columns(columns, input.size()));
  add_carries(work, carries, output);
  work.finish();
}

}  // namespace kw::detail
