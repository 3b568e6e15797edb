// Filters, groups and sorts two columns in one query. In SQL:
//   SELECT key, count(*), sum(value) FROM rows WHERE value > THRESHOLD GROUP BY key ORDER BY 3 DESC, key
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <optional>

#include <kernway/kernway.hpp>

#include "../common/npy_column.hpp"

namespace {

/// An integer that the same 32-bit values exceed as exceed the number in `text`.
std::optional<std::int64_t> parse_threshold(const char* text) {
  char* end = nullptr;
  const double number = std::strtod(text, &end);
  if (end == text || *end != '\0' || std::isnan(number)) return std::nullopt;
  return static_cast<std::int64_t>(std::clamp(std::floor(number), -0x1p32, 0x1p32));
}

void print_top_groups(const kw::Buffer<std::int64_t>& keys, const kw::Buffer<std::int32_t>& values,
                      std::int64_t threshold) {
  const kw::Bridge bridge;
  const auto groups =
      kw::from(bridge, keys, values)
          .where(KW_LAMBDA(threshold)(std::int64_t /*key*/, std::int32_t value) { return value > threshold; })
          .group_by(kw::column<0>)
          .aggregate(kw::row_count, kw::sum_of(kw::column<1>))
          .order_by_descending(
              kw::column<2>)  // Groups come in the order of their keys, and sorting is stable.
          .to_vector();

  std::cout << "key,count,sum\n";
  for (const auto& [key, count, sum] : groups) std::cout << key << ',' << count << ',' << sum << '\n';
  if (!std::cout.flush()) throw kw::Error("cannot write the output");
}

}  // namespace

int main(int argc, char** argv) {
  const std::optional<std::int64_t> threshold = argc == 4 ? parse_threshold(argv[3]) : std::nullopt;
  if (!threshold) {
    if (argc == 4) std::cerr << "top_groups: the threshold '" << argv[3] << "' is not a number\n";
    std::cerr
        << "usage: top_groups KEYS.npy VALUES.npy THRESHOLD\n"
           "The keys are int64 and the values int32. Prints key,count,sum for the values above THRESHOLD.\n";
    return 2;
  }
  try {
    std::ios::sync_with_stdio(false);
    const auto keys = read_npy_column<std::int64_t>(argv[1]);
    const auto values = read_npy_column<std::int32_t>(argv[2]);
    if (keys.size() != values.size()) {
      throw kw::Error("there are " + std::to_string(keys.size()) + " keys, but " +
                      std::to_string(values.size()) + " values");
    }
    print_top_groups(keys, values, *threshold);
  } catch (const std::bad_alloc&) {
    std::cerr << "top_groups: out of memory\n";
    return 1;
  } catch (const std::exception& error) {
    std::cerr << "top_groups: " << error.what() << '\n';
    return 1;
  }
}
