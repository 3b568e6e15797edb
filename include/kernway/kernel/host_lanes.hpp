// The subgroup operations as the host compiler sees them. Not for direct use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <source_location>
#include <type_traits>

#include <kernway/kernel/host_item.hpp>

namespace kw::detail {

/// Tells the host which items are in the same call.
struct CallSite {
  // NOLINTNEXTLINE(*-explicit-*): a default argument of {} calls this.
  constexpr CallSite(std::source_location caller = std::source_location::current()) : where(caller) {}

  std::source_location where;
};

/// One item's part in a subgroup operation.
struct HostExchange {
  std::source_location where;
  const void* value;
  std::size_t size;
  /// Room for a value from each lane. Those that are present get filled in.
  void* values;
  std::uint32_t present = 0;
  std::size_t own_lane = 0;
};

namespace lanes {

inline constexpr std::size_t count = 32;

template <class T>
class Gathered {
 public:
  Gathered(T value, CallSite site) : value_(value), exchange_{site.where, &value_, sizeof(T), bytes_} {
    if (host_item.exchange != nullptr) {
      host_item.exchange(exchange_);
    } else {
      exchange_.present = 1;
      __builtin_memcpy(bytes_, exchange_.value, sizeof(T));
    }
  }

  [[nodiscard]] std::size_t own_lane() const { return exchange_.own_lane; }
  [[nodiscard]] bool has(std::size_t lane) const {
    return lane < count && (exchange_.present >> lane & 1U) != 0;
  }

  /// The item's own value if the lane is absent.
  T operator[](std::size_t lane) const {
    T value = value_;
    if (has(lane)) __builtin_memcpy(static_cast<void*>(__builtin_addressof(value)), bytes_[lane], sizeof(T));
    return value;
  }

 private:
  T value_;
  unsigned char bytes_[count][sizeof(T)]{};
  HostExchange exchange_;
};

inline std::uint32_t ballot(bool condition, CallSite site) {
  const Gathered<bool> votes(condition, site);
  std::uint32_t bits = 0;
  for (std::size_t lane = 0; lane < count; ++lane) bits |= (votes.has(lane) && votes[lane] ? 1U : 0U) << lane;
  return bits;
}

template <class T>
T shuffle(T value, std::uint32_t lane, CallSite site) {
  return Gathered<T>(value, site)[lane];
}

template <bool is_scan, class T>
T add(T value, CallSite site) {
  using Wrapping =
      typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>, std::type_identity<T>>::type;
  const Gathered<T> values(value, site);
  Wrapping sums[count];
  for (std::size_t lane = 0; lane < count; ++lane) {
    const bool counts = values.has(lane) && (!is_scan || lane <= values.own_lane());
    sums[lane] = counts ? static_cast<Wrapping>(values[lane]) : -Wrapping{};
  }
  for (std::size_t pairs = count / 2; pairs != 0; pairs /= 2) {
    for (std::size_t i = 0; i < pairs; ++i) sums[i] = sums[2 * i] + sums[2 * i + 1];
  }
  return static_cast<T>(sums[0]);
}

template <bool is_max, class T>
T extreme(T value, CallSite site) {
  const Gathered<T> values(value, site);
  for (std::size_t lane = 0; lane < count; ++lane) {
    const T other = values[lane];
    bool wins = is_max ? other > value : other < value;
    if constexpr (std::is_floating_point_v<T>)
      wins = wins || __builtin_isnan(value) != 0 ||
             (other == value && (__builtin_signbit(other) != 0) != is_max);
    if (wins) value = other;
  }
  return value;
}

}  // namespace lanes
}  // namespace kw::detail
