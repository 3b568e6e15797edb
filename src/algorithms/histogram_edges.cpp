#include "algorithms/histogram_edges.hpp"

#include <cmath>
#include <cstdint>
#include <limits>

namespace kw::detail {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64,
              "a long double must hold every element exactly");

struct BinRange {
  long double low;
  long double high;
  std::size_t bins;

  [[nodiscard]] long double width() const { return high - low; }
  [[nodiscard]] long double edge(std::size_t k) const {
    if (k == 0) return low;
    return k == bins ? high : low + width() * static_cast<long double>(k) / static_cast<long double>(bins);
  }
  /// Comparing products keeps a value that lies on an edge from being rounded off it.
  [[nodiscard]] bool reaches(long double value, std::size_t k) const {
    if (k == 0 || k == bins) return value >= edge(k);
    return (value - low) * static_cast<long double>(bins) >= width() * static_cast<long double>(k);
  }
};

long double least_integer_in_bin(const BinRange& range, std::size_t k) {
  __extension__ using Wide = __int128;
  const auto is_whole = [](long double bound) {
    return std::abs(bound) <= 0x1p64L && bound == std::trunc(bound);
  };
  if (is_whole(range.low) && is_whole(range.high)) {
    const Wide offset = (static_cast<Wide>(range.high) - static_cast<Wide>(range.low)) * k;
    const Wide least = static_cast<Wide>(range.low) + (offset + range.bins - 1) / range.bins;
    return static_cast<long double>(least);
  }
  const long double nearest = std::round(range.edge(k));
  return range.reaches(nearest, k) ? nearest : nearest + 1;
}

/// None if the bin starts above every finite value.
template <class T>
std::optional<T> least_in_bin(const BinRange& range, std::size_t k) {
  using Limits = std::numeric_limits<T>;
  const long double edge = std::is_integral_v<T> ? least_integer_in_bin(range, k) : range.edge(k);
  if (edge > Limits::max()) return std::nullopt;
  if (edge <= Limits::lowest()) return Limits::lowest();
  const auto nearest = static_cast<T>(edge);
  if constexpr (std::is_floating_point_v<T>) {
    if (!range.reaches(nearest, k)) return std::nextafter(nearest, Limits::max());
  }
  return nearest;
}

template <class T>
T value_before(T value) {
  if constexpr (std::is_floating_point_v<T>) return std::nextafter(value, std::numeric_limits<T>::lowest());
  return value - 1;
}

template <class T>
std::optional<EvenBins> even_bins_of(const BinRange& range) {
  const std::optional<T> first = least_in_bin<T>(range, 0);
  const std::optional<T> end = least_in_bin<T>(range, range.bins);
  if (!first || first == end) return std::nullopt;
  const T last = end ? value_before(*end) : std::numeric_limits<T>::max();

  Buffer<T> edges(range.bins);
  std::size_t count = 0;
  edges.update_in_place([&](std::span<T> elements) {
    for (; count < range.bins; ++count) {
      const std::optional<T> edge = least_in_bin<T>(range, count);
      if (!edge || *edge > last) break;
      elements[count] = *edge;
    }
  });

  // Within these limits no step of the estimate overflows, and none that matters is subnormal.
  const long double scale = static_cast<long double>(range.bins) / range.width();
  const bool can_estimate = range.width() < 0x1p100L && scale < 0x1p100L;
  return EvenBins{Column::of(edges.view(0, count)), Value::of(*first), Value::of(last),
                  can_estimate ? static_cast<float>(scale) : 0,
                  static_cast<float>((*first - range.low) * scale)};
}

}  // namespace

std::optional<EvenBins> even_bins(const ElementType& type, long double low, long double high,
                                  std::size_t bins) {
  const BinRange range{low, high, bins};
  const bool is_wide = type.size == sizeof(std::uint64_t);
  switch (type.kind) {
    case ElementType::Kind::signed_integer:
      return is_wide ? even_bins_of<std::int64_t>(range) : even_bins_of<std::int32_t>(range);
    case ElementType::Kind::boolean:
    case ElementType::Kind::unsigned_integer:
      return is_wide ? even_bins_of<std::uint64_t>(range) : even_bins_of<std::uint32_t>(range);
    default:
      return is_wide ? even_bins_of<double>(range) : even_bins_of<float>(range);
  }
}

}  // namespace kw::detail
