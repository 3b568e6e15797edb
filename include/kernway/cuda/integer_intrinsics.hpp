// Bit counting and shuffling, and partial products and sums.
#pragma once

#include <concepts>
#include <cstdint>

#include <kernway/kernel/random_math.hpp>

// NOLINTBEGIN(*-identifier-naming): CUDA's names.

namespace kw::detail::cu {

/// The place of the set bit that has `rank` set bits below it; past 31 if there is none.
constexpr unsigned nth_set_bit(unsigned bits, unsigned rank) {
  if (rank >= static_cast<unsigned>(__builtin_popcount(bits))) return ~0U;
  unsigned place = 0;
  for (unsigned width = 16; width != 0; width /= 2) {
    const unsigned below = __builtin_popcount(bits & ((1U << (place + width)) - 1));
    if (below <= rank) place += width;
  }
  return place;
}

constexpr std::uint64_t join(unsigned low, unsigned high) { return std::uint64_t{high} << 32U | low; }

}  // namespace kw::detail::cu

constexpr int __popc(unsigned x) { return __builtin_popcount(x); }
constexpr int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
constexpr int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
constexpr int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
constexpr int __ffs(int x) { return __builtin_ffs(x); }
constexpr int __ffsll(long long x) { return __builtin_ffsll(x); }

constexpr unsigned short __nv_bswap16(unsigned short x) { return __builtin_bswap16(x); }
constexpr unsigned __nv_bswap32(unsigned x) { return __builtin_bswap32(x); }
constexpr unsigned long long __nv_bswap64(unsigned long long x) { return __builtin_bswap64(x); }

constexpr unsigned __brev(unsigned x) {
  x = (x & 0x5555'5555U) << 1U | (x >> 1U & 0x5555'5555U);
  x = (x & 0x3333'3333U) << 2U | (x >> 2U & 0x3333'3333U);
  return __builtin_bswap32((x & 0x0f0f'0f0fU) << 4U | (x >> 4U & 0x0f0f'0f0fU));
}
constexpr unsigned long long __brevll(unsigned long long x) {
  return kw::detail::cu::join(__brev(static_cast<unsigned>(x >> 32U)), __brev(static_cast<unsigned>(x)));
}

constexpr unsigned __fns(unsigned mask, unsigned base, int offset) {
  if (offset == 0) return (mask >> base & 1U) != 0 ? base : ~0U;
  if (offset > 0) return kw::detail::cu::nth_set_bit(mask >> base << base, offset - 1);
  return kw::detail::cu::nth_set_bit(mask & ~(~1U << base), __popc(mask & ~(~1U << base)) + offset);
}

constexpr unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const auto byte = [=](unsigned place) {
    return static_cast<unsigned>(kw::detail::cu::join(low, high) >> 8 * (selector >> 4 * place & 7U) & 0xffU)
           << 8 * place;
  };
  return byte(0) | byte(1) | byte(2) | byte(3);
}

constexpr unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned count) {
  return static_cast<unsigned>(kw::detail::cu::join(low, high) << (count < 32 ? count : 32) >> 32U);
}
constexpr unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned count) {
  return static_cast<unsigned>(kw::detail::cu::join(low, high) >> (count < 32 ? count : 32));
}
constexpr unsigned __funnelshift_l(unsigned low, unsigned high, unsigned count) {
  return __funnelshift_lc(low, high, count % 32);
}
constexpr unsigned __funnelshift_r(unsigned low, unsigned high, unsigned count) {
  return __funnelshift_rc(low, high, count % 32);
}

constexpr unsigned __umul24(unsigned a, unsigned b) { return (a & 0xff'ffffU) * (b & 0xff'ffffU); }
constexpr int __mul24(int a, int b) {
  return static_cast<int>(static_cast<unsigned>(a << 8 >> 8) * (b << 8 >> 8));
}
constexpr unsigned __umulhi(unsigned a, unsigned b) { return kw::detail::high_product(a, b); }
constexpr int __mulhi(int a, int b) { return static_cast<int>(std::int64_t{a} * b >> 32); }
constexpr unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return kw::detail::high_product(std::uint64_t{a}, std::uint64_t{b});
}
constexpr long long __mul64hi(long long a, long long b) {
  return static_cast<long long>(__umul64hi(a, b) - (a < 0 ? b : 0) - (b < 0 ? a : 0));
}

/// A template, so that it leaves __hadd(x, 1) to the 16-bit floats.
template <std::integral A, std::integral B>
constexpr int __hadd(A a, B b) {
  return static_cast<int>((std::int64_t{static_cast<int>(a)} + static_cast<int>(b)) >> 1);
}
constexpr int __rhadd(int a, int b) { return (a | b) - ((a ^ b) >> 1); }
constexpr unsigned __uhadd(unsigned a, unsigned b) { return (a & b) + ((a ^ b) >> 1U); }
constexpr unsigned __urhadd(unsigned a, unsigned b) { return (a | b) - ((a ^ b) >> 1U); }
constexpr unsigned __usad(unsigned a, unsigned b, unsigned sum) { return sum + (a < b ? b - a : a - b); }
constexpr unsigned __sad(int a, int b, unsigned sum) { return a < b ? sum + b - a : sum + a - b; }

// NOLINTEND(*-identifier-naming)
