// Shuffles, votes, matches and reductions within a warp.
#pragma once

#include <kernway/cuda/lane_sets.hpp>
#include <kernway/cuda/short_float_parts.hpp>

// NOLINTBEGIN(*-identifier-naming): CUDA's names.

inline unsigned __activemask() { return kw::subgroup_ballot(true); }
inline void __syncwarp(unsigned mask = kw::detail::cu::all_lanes) { kw::detail::cu::sync_lanes(mask); }

inline unsigned __ballot_sync(unsigned mask, int predicate) {
  return kw::detail::cu::ballot_among(mask, predicate != 0);
}
inline int __any_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate) != 0; }
inline int __all_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate == 0) == 0; }
inline int __uni_sync(unsigned mask, int predicate) {
  return __all_sync(mask, predicate) | __all_sync(mask, predicate == 0);
}

// The forms without a mask are those of cards before Volta.
inline unsigned __ballot(int predicate) { return kw::subgroup_ballot(predicate != 0); }
inline int __any(int predicate) { return kw::subgroup_any(predicate != 0); }
inline int __all(int predicate) { return kw::subgroup_all(predicate != 0); }

namespace kw::detail::cu {

// The lane that each kind of shuffle reads. A width divides the warp into segments.
inline unsigned indexed_lane(unsigned index, unsigned width) {
  return (own_lane() & (0 - width)) | (index & (width - 1));
}
inline unsigned lane_below(unsigned distance, unsigned width) {
  return (own_lane() & (width - 1)) >= distance % 32 ? own_lane() - distance % 32 : own_lane();
}
inline unsigned within_or_before_segment(unsigned lane, unsigned width) {
  return lane <= (own_lane() | (width - 1)) ? lane : own_lane();
}
inline unsigned lane_above(unsigned distance, unsigned width) {
  return within_or_before_segment(own_lane() + distance % 32, width);
}
inline unsigned flipped_lane(unsigned bits, unsigned width) {
  return within_or_before_segment(own_lane() ^ bits % 32, width);
}

}  // namespace kw::detail::cu

#define KW_CUDA_SHUFFLE_OF(T, name, Operand, source)                                           \
  template <class = void>                                                                      \
  T name##_sync(unsigned mask, T value, Operand operand, int width = 32) {                     \
    return kw::detail::cu::shuffle_among(mask, value, kw::detail::cu::source(operand, width)); \
  }                                                                                            \
  template <class = void>                                                                      \
  T name(T value, Operand operand, int width = 32) {                                           \
    return kw::subgroup_shuffle(value, kw::detail::cu::source(operand, width));                \
  }

// These are templates of fixed types, as the atomics are, so that small integers are promoted and a file's
// own template can build on them.
#define KW_CUDA_SHUFFLE(...)                                      \
  KW_CUDA_SHUFFLE_OF(int, __VA_ARGS__)                            \
  KW_CUDA_SHUFFLE_OF(unsigned, __VA_ARGS__)                       \
  KW_CUDA_SHUFFLE_OF(long, __VA_ARGS__)                           \
  KW_CUDA_SHUFFLE_OF(unsigned long, __VA_ARGS__)                  \
  KW_CUDA_SHUFFLE_OF(long long, __VA_ARGS__)                      \
  KW_CUDA_SHUFFLE_OF(unsigned long long, __VA_ARGS__)             \
  KW_CUDA_SHUFFLE_OF(float, __VA_ARGS__)                          \
  KW_CUDA_SHUFFLE_OF(double, __VA_ARGS__)                         \
  KW_CUDA_SHUFFLE_OF(kw::half, __VA_ARGS__)                       \
  KW_CUDA_SHUFFLE_OF(kw::bfloat16, __VA_ARGS__)                   \
  KW_CUDA_SHUFFLE_OF(kw::detail::cu::Pair<kw::half>, __VA_ARGS__) \
  KW_CUDA_SHUFFLE_OF(kw::detail::cu::Pair<kw::bfloat16>, __VA_ARGS__)

KW_CUDA_SHUFFLE(__shfl, int, indexed_lane)
KW_CUDA_SHUFFLE(__shfl_up, unsigned, lane_below)
KW_CUDA_SHUFFLE(__shfl_down, unsigned, lane_above)
KW_CUDA_SHUFFLE(__shfl_xor, int, flipped_lane)

#undef KW_CUDA_SHUFFLE_OF
#undef KW_CUDA_SHUFFLE

template <class T>
unsigned __match_any_sync(unsigned mask, T value) {
  return kw::detail::cu::match_among(mask, value);
}

template <class T>
unsigned __match_all_sync(unsigned mask, T value, int* are_equal) {
  *are_equal = __match_any_sync(mask, value) == __ballot_sync(mask, 1);
  return *are_equal != 0 ? mask : 0;
}

#define KW_CUDA_REDUCTION(name, T, result)                                             \
  inline T __reduce_##name##_sync(unsigned mask, T value) {                            \
    return kw::detail::cu::reduce_among(mask, value, [](T a, T b) { return result; }); \
  }

KW_CUDA_REDUCTION(add, unsigned, a + b)
KW_CUDA_REDUCTION(and, unsigned, a& b)
KW_CUDA_REDUCTION(or, unsigned, a | b)
KW_CUDA_REDUCTION(xor, unsigned, a ^ b)
KW_CUDA_REDUCTION(min, unsigned, b < a ? b : a)
KW_CUDA_REDUCTION(max, unsigned, a < b ? b : a)
KW_CUDA_REDUCTION(add, int, a + b)
KW_CUDA_REDUCTION(min, int, b < a ? b : a)
KW_CUDA_REDUCTION(max, int, a < b ? b : a)

#undef KW_CUDA_REDUCTION

// NOLINTEND(*-identifier-naming)
