#pragma once

#include <cstdint>
#include <cstdio>

#include <kernway/kernel.hpp>

// Each of these changes its result if it is applied twice, in part, or out of order.
namespace steps {

KW_KERNEL void stir(std::uint32_t salt, std::span<std::uint32_t> y) {
  const std::size_t i = kw::global_id();
  y[i] = y[i] * 31 + salt;
}

/// `x` may be `y`.
KW_KERNEL void mix(std::span<const std::uint32_t> x, std::span<std::uint32_t> y) {
  const std::size_t i = kw::global_id();
  y[i] = y[i] * 3 + x[i] + 1;
}

KW_KERNEL void exchange(std::span<std::uint32_t> a, std::span<std::uint32_t> b) {
  const std::size_t i = kw::global_id();
  const std::uint32_t old = a[i];
  a[i] = b[i] + 7;
  b[i] = old * 5;
}

/// It leaves the other elements of `y` as they were.
KW_KERNEL void copy_odd(std::span<const std::uint32_t> x, std::span<std::uint32_t> y) {
  const std::size_t i = kw::global_id();
  if (x[i] % 2 == 1) y[i] = x[i];
}

KW_KERNEL void count(std::span<const std::uint32_t> x, std::span<std::uint32_t> bins) {
  kw::atomic_add(bins[x[kw::global_id()] % bins.size()], 1U);
}

/// The order of its output depends on timing, but the two arrays agree.
KW_KERNEL void enlist(std::span<std::uint32_t> next, std::span<std::uint32_t> items,
                      std::span<std::uint32_t> squares) {
  const auto item = static_cast<std::uint32_t>(kw::global_id());
  const std::uint32_t place = kw::atomic_add(next[0], 1U);
  items[place] = item;
  squares[place] = item * item;
}

KW_KERNEL void add_at(std::span<const std::uint32_t> indices, std::span<const std::uint32_t> table,
                      std::span<std::uint32_t> y) {
  const std::size_t i = kw::global_id();
  y[i] += table[indices[i]];
}

KW_KERNEL void announce(std::uint32_t number, std::span<std::uint32_t> y) {
  printf("%u;", number);
  y[0] = y[0] * 10 + number;
}

KW_KERNEL void name_item() { printf("%zu", kw::global_id()); }

KW_KERNEL void name_size() { printf("%zu", kw::global_size()); }

KW_KERNEL void wait_for_ever(std::span<std::uint32_t> y) {
  while (kw::atomic_load(y[0]) == 0) {
  }
}

}  // namespace steps
