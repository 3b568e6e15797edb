// Atomic operations on buffers and group memory. Each returns the value that the target held before.
#pragma once

#include <cstdint>
#include <type_traits>

#include <kernway/kernel/markers.hpp>

namespace kw {

enum class MemoryOrder : std::uint8_t { relaxed, acquire, release, acq_rel, seq_cst };

/// The items among which an operation must be atomic and ordered.
enum class MemoryScope : std::uint8_t { group, device, system };

namespace detail {

template <class T>
concept AtomicInteger = std::is_integral_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= 8;

template <class T>
concept AtomicNumber = AtomicInteger<T> || std::is_same_v<T, float> || std::is_same_v<T, double>;

template <class T>
concept AtomicValue = AtomicNumber<T> || std::is_same_v<T, bool> || std::is_enum_v<T>;

// The host uses the strongest order, which satisfies every weaker one.
template <class T>
T host_load(const T& target) {
  T value;
  __atomic_load(&target, &value, __ATOMIC_SEQ_CST);
  return value;
}

template <class T>
bool host_replace(T& target, T& expected, T desired) {
  return __atomic_compare_exchange(&target, &expected, &desired, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

template <class T, class Update>
T host_update(T& target, Update update) {
  T old = host_load(target);
  while (!host_replace(target, old, static_cast<T>(update(old)))) {
  }
  return old;
}

}  // namespace detail

template <detail::AtomicNumber T>
KW_DETAIL_INTRINSIC T atomic_add(T& target, std::type_identity_t<T> value,
                                 MemoryOrder /*order*/ = MemoryOrder::relaxed,
                                 MemoryScope /*scope*/ = MemoryScope::device) {
  if constexpr (std::is_integral_v<T>) {
    return __atomic_fetch_add(&target, value, __ATOMIC_SEQ_CST);
  } else {
    return detail::host_update(target, [=](T old) { return old + value; });
  }
}

template <detail::AtomicNumber T>
KW_DETAIL_INTRINSIC T atomic_sub(T& target, std::type_identity_t<T> value,
                                 MemoryOrder /*order*/ = MemoryOrder::relaxed,
                                 MemoryScope /*scope*/ = MemoryScope::device) {
  if constexpr (std::is_integral_v<T>) {
    return __atomic_fetch_sub(&target, value, __ATOMIC_SEQ_CST);
  } else {
    return detail::host_update(target, [=](T old) { return old - value; });
  }
}

template <detail::AtomicNumber T>
KW_DETAIL_INTRINSIC T atomic_min(T& target, std::type_identity_t<T> value,
                                 MemoryOrder /*order*/ = MemoryOrder::relaxed,
                                 MemoryScope /*scope*/ = MemoryScope::device) {
  return detail::host_update(target, [=](T old) { return value < old ? value : old; });
}

template <detail::AtomicNumber T>
KW_DETAIL_INTRINSIC T atomic_max(T& target, std::type_identity_t<T> value,
                                 MemoryOrder /*order*/ = MemoryOrder::relaxed,
                                 MemoryScope /*scope*/ = MemoryScope::device) {
  return detail::host_update(target, [=](T old) { return old < value ? value : old; });
}

template <detail::AtomicInteger T>
KW_DETAIL_INTRINSIC T atomic_and(T& target, std::type_identity_t<T> value,
                                 MemoryOrder /*order*/ = MemoryOrder::relaxed,
                                 MemoryScope /*scope*/ = MemoryScope::device) {
  return detail::host_update(target, [=](T old) { return old & value; });
}

template <detail::AtomicInteger T>
KW_DETAIL_INTRINSIC T atomic_or(T& target, std::type_identity_t<T> value,
                                MemoryOrder /*order*/ = MemoryOrder::relaxed,
                                MemoryScope /*scope*/ = MemoryScope::device) {
  return detail::host_update(target, [=](T old) { return old | value; });
}

template <detail::AtomicInteger T>
KW_DETAIL_INTRINSIC T atomic_xor(T& target, std::type_identity_t<T> value,
                                 MemoryOrder /*order*/ = MemoryOrder::relaxed,
                                 MemoryScope /*scope*/ = MemoryScope::device) {
  return detail::host_update(target, [=](T old) { return old ^ value; });
}

template <detail::AtomicValue T>
KW_DETAIL_INTRINSIC T atomic_exchange(T& target, std::type_identity_t<T> value,
                                      MemoryOrder /*order*/ = MemoryOrder::relaxed,
                                      MemoryScope /*scope*/ = MemoryScope::device) {
  return detail::host_update(target, [=](T) { return value; });
}

/// Stores `desired` if the target has the bits of `expected`.
template <detail::AtomicValue T>
KW_DETAIL_INTRINSIC T atomic_compare_exchange(T& target, std::type_identity_t<T> expected,
                                              std::type_identity_t<T> desired,
                                              MemoryOrder /*order*/ = MemoryOrder::relaxed,
                                              MemoryScope /*scope*/ = MemoryScope::device) {
  detail::host_replace(target, expected, desired);
  return expected;
}

template <detail::AtomicValue T>
KW_DETAIL_INTRINSIC T atomic_load(const T& target, MemoryOrder /*order*/ = MemoryOrder::relaxed,
                                  MemoryScope /*scope*/ = MemoryScope::device) {
  return detail::host_load(target);
}

template <detail::AtomicValue T>
KW_DETAIL_INTRINSIC void atomic_store(T& target, std::type_identity_t<T> value,
                                      MemoryOrder /*order*/ = MemoryOrder::relaxed,
                                      MemoryScope /*scope*/ = MemoryScope::device) {
  __atomic_store(&target, &value, __ATOMIC_SEQ_CST);
}

KW_DETAIL_INTRINSIC void fence(MemoryOrder /*order*/ = MemoryOrder::seq_cst,
                               MemoryScope /*scope*/ = MemoryScope::device) {
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

}  // namespace kw
