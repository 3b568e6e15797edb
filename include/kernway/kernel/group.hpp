#pragma once

#include <cstddef>
#include <span>
#include <type_traits>

#include <kernway/kernel/host_item.hpp>
#include <kernway/kernel/markers.hpp>

namespace kw {

namespace detail {

inline constexpr std::size_t dynamic_shared_alignment = 64;

KW_DETAIL_INTRINSIC void* dynamic_shared_data() { return host_item.dynamic_shared; }
KW_DETAIL_INTRINSIC std::size_t dynamic_shared_bytes() { return host_item.dynamic_shared_bytes; }

}  // namespace detail

/// Waits until every item of the group has reached a barrier or returned, and makes their writes visible.
KW_DETAIL_INTRINSIC void barrier() {
  if (detail::host_item.wait_at_barrier != nullptr) detail::host_item.wait_at_barrier();
}

/// The group memory whose size the launch gave. Every call returns the same bytes.
template <class T>
std::span<T> dynamic_shared() {
  static_assert(std::is_trivially_copyable_v<T>, "kw::dynamic_shared needs a trivially copyable type");
  static_assert(alignof(T) <= detail::dynamic_shared_alignment, "kw::dynamic_shared aligns to 64 bytes");
  return {static_cast<T*>(detail::dynamic_shared_data()), detail::dynamic_shared_bytes() / sizeof(T)};
}

}  // namespace kw
