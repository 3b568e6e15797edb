// CUDA's atomic functions and fences. The former are templates of fixed types. So a file's own overload, such
// as an atomicAdd of doubles for old cards, takes the place of one, and a file's own template does not.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include <kernway/cuda/vector_types.hpp>
#include <kernway/kernel/atomic.hpp>
#include <kernway/kernel/half.hpp>

// NOLINTBEGIN(*-identifier-naming): CUDA's names.

namespace kw::detail::cu {

template <class T>
struct Pair;

template <MemoryScope scope, class T, class Update>
T atomic_update(T& target, Update update) {
  for (T old = atomic_load(target, MemoryOrder::relaxed, scope);;) {
    const T found = atomic_compare_exchange(target, old, update(old), MemoryOrder::relaxed, scope);
    if (found == old) return old;
    old = found;
  }
}

template <MemoryScope scope>
float fetch_add(float& target, float value) {
  return atomic_add(target, value, MemoryOrder::relaxed, scope);
}

template <MemoryScope scope, ShortFloat T>
T fetch_add(T& target, T value) {
  return T::from_bits(atomic_update<scope>(reinterpret_cast<std::uint16_t&>(target), [=](std::uint16_t old) {
    return (T::from_bits(old) + value).bits();
  }));
}

template <class T>
concept AtomicVector = std::same_as<T, float2> || std::same_as<T, float4> || std::same_as<T, Pair<half>> ||
                       std::same_as<T, Pair<bfloat16>>;

/// As in CUDA, each element is atomic by itself.
template <MemoryScope scope, AtomicVector T>
T fetch_add(T& target, T value) {
  value.x = fetch_add<scope>(target.x, value.x);
  value.y = fetch_add<scope>(target.y, value.y);
  if constexpr (std::same_as<T, float4>) {
    value.z = fetch_add<scope>(target.z, value.z);
    value.w = fetch_add<scope>(target.w, value.w);
  }
  return value;
}

template <class T>
concept AtomicSummand = ShortFloat<T> || AtomicVector<T>;

}  // namespace kw::detail::cu

#define KW_CUDA_ATOMIC(name, T, operation, scope)                           \
  template <class = void>                                                   \
  T name(T* address, T value) {                                             \
    return kw::operation(*address, value, kw::MemoryOrder::relaxed, scope); \
  }

#define KW_CUDA_NUMBER_ATOMICS(suffix, T, scope)          \
  KW_CUDA_ATOMIC(atomicAdd##suffix, T, atomic_add, scope) \
  KW_CUDA_ATOMIC(atomicExch##suffix, T, atomic_exchange, scope)

#define KW_CUDA_INTEGER_ATOMICS(suffix, T, scope)                                                     \
  KW_CUDA_NUMBER_ATOMICS(suffix, T, scope)                                                            \
  KW_CUDA_ATOMIC(atomicSub##suffix, T, atomic_sub, scope)                                             \
  KW_CUDA_ATOMIC(atomicMin##suffix, T, atomic_min, scope)                                             \
  KW_CUDA_ATOMIC(atomicMax##suffix, T, atomic_max, scope)                                             \
  KW_CUDA_ATOMIC(atomicAnd##suffix, T, atomic_and, scope)                                             \
  KW_CUDA_ATOMIC(atomicOr##suffix, T, atomic_or, scope)                                               \
  KW_CUDA_ATOMIC(atomicXor##suffix, T, atomic_xor, scope)                                             \
  template <class = void>                                                                             \
  T atomicCAS##suffix(T* address, T expected, T desired) {                                            \
    return kw::atomic_compare_exchange(*address, expected, desired, kw::MemoryOrder::relaxed, scope); \
  }

#define KW_CUDA_ATOMICS(suffix, scope)                                                                     \
  KW_CUDA_INTEGER_ATOMICS(suffix, unsigned short, scope)                                                   \
  KW_CUDA_INTEGER_ATOMICS(suffix, int, scope)                                                              \
  KW_CUDA_INTEGER_ATOMICS(suffix, unsigned, scope)                                                         \
  KW_CUDA_INTEGER_ATOMICS(suffix, long, scope)                                                             \
  KW_CUDA_INTEGER_ATOMICS(suffix, unsigned long, scope)                                                    \
  KW_CUDA_INTEGER_ATOMICS(suffix, long long, scope)                                                        \
  KW_CUDA_INTEGER_ATOMICS(suffix, unsigned long long, scope)                                               \
  KW_CUDA_NUMBER_ATOMICS(suffix, float, scope)                                                             \
  KW_CUDA_NUMBER_ATOMICS(suffix, double, scope)                                                            \
  template <kw::detail::cu::AtomicSummand T>                                                               \
  T atomicAdd##suffix(T* address, std::type_identity_t<T> value) {                                         \
    return kw::detail::cu::fetch_add<scope>(*address, value);                                              \
  }                                                                                                        \
  inline unsigned atomicInc##suffix(unsigned* address, unsigned limit) {                                   \
    return kw::detail::cu::atomic_update<scope>(*address,                                                  \
                                                [=](unsigned old) { return old >= limit ? 0 : old + 1; }); \
  }                                                                                                        \
  inline unsigned atomicDec##suffix(unsigned* address, unsigned limit) {                                   \
    return kw::detail::cu::atomic_update<scope>(                                                           \
        *address, [=](unsigned old) { return old == 0 || old > limit ? limit : old - 1; });                \
  }                                                                                                        \
  inline void __threadfence##suffix() { kw::fence(kw::MemoryOrder::seq_cst, scope); }

KW_CUDA_ATOMICS(, kw::MemoryScope::device)
KW_CUDA_ATOMICS(_block, kw::MemoryScope::group)
KW_CUDA_ATOMICS(_system, kw::MemoryScope::system)

#undef KW_CUDA_ATOMIC
#undef KW_CUDA_NUMBER_ATOMICS
#undef KW_CUDA_INTEGER_ATOMICS
#undef KW_CUDA_ATOMICS

// NOLINTEND(*-identifier-naming)
