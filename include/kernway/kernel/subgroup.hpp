// A subgroup is 32 consecutive items of a group, x varying fastest, on every device. An operation involves
// those that are present: that came to the call through the same branches, in the same pass of each loop.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <kernway/kernel/half.hpp>
#include <kernway/kernel/position.hpp>

#ifdef __KERNWAY__
#include <kernway/kernel/device_lanes.hpp>
#else
#include <kernway/kernel/host_lanes.hpp>
#endif

namespace kw {

namespace detail {

template <class T>
concept SubgroupNumber = Number<T> && !std::is_same_v<T, bool> && sizeof(T) <= 8;

template <class T>
concept SubgroupValue =
    std::is_trivially_copy_constructible_v<T> && std::is_trivially_destructible_v<T> && !std::is_pointer_v<T>;

template <class T>
using Widened = std::conditional_t<ShortFloat<T>, float, decltype(+T{})>;

}  // namespace detail

/// The same in every subgroup, although some lanes may hold no item.
constexpr std::size_t subgroup_size() { return detail::lanes::count; }

/// The item's index within its subgroup.
KW_DETAIL_INTRINSIC std::size_t subgroup_lane() {
  return (local_id(0) + group_size(0) * (local_id(1) + group_size(1) * local_id(2))) % subgroup_size();
}

/// Bit n is set if lane n is present and its condition holds.
inline std::uint32_t subgroup_ballot(bool condition, detail::CallSite site = {}) {
  return detail::lanes::ballot(condition, site);
}

inline bool subgroup_any(bool condition, detail::CallSite site = {}) {
  return detail::lanes::ballot(condition, site) != 0;
}

inline bool subgroup_all(bool condition, detail::CallSite site = {}) {
  return detail::lanes::ballot(!condition, site) == 0;
}

/// The value of the item in `lane`, or the caller's own if no such item is present.
template <detail::SubgroupValue T>
T subgroup_shuffle(T value, std::size_t lane, detail::CallSite site = {}) {
  const std::size_t source = lane < subgroup_size() ? lane : subgroup_size();
  return detail::lanes::shuffle(value, static_cast<std::uint32_t>(source), site);
}

/// Integers wrap. Floats add up in a balanced tree over the lanes, neighbours first; those of 16 bits as
/// floats.
template <detail::SubgroupNumber T>
T subgroup_sum(T value, detail::CallSite site = {}) {
  return static_cast<T>(detail::lanes::add<false, detail::Widened<T>>(value, site));
}

/// What subgroup_sum would give for the lanes up to and including the caller's.
template <detail::SubgroupNumber T>
T subgroup_scan(T value, detail::CallSite site = {}) {
  return static_cast<T>(detail::lanes::add<true, detail::Widened<T>>(value, site));
}

/// Conditions are counted.
template <std::same_as<bool> T>
int subgroup_sum(T condition, detail::CallSite site = {}) {
  return subgroup_sum<int>(condition, site);
}

template <std::same_as<bool> T>
int subgroup_scan(T condition, detail::CallSite site = {}) {
  return subgroup_scan<int>(condition, site);
}

/// These pass over NaN unless there is nothing else, and take -0 to be less than +0.
template <detail::SubgroupNumber T>
T subgroup_min(T value, detail::CallSite site = {}) {
  return static_cast<T>(detail::lanes::extreme<false, detail::Widened<T>>(value, site));
}

template <detail::SubgroupNumber T>
T subgroup_max(T value, detail::CallSite site = {}) {
  return static_cast<T>(detail::lanes::extreme<true, detail::Widened<T>>(value, site));
}

}  // namespace kw
