// In each kernel, `at` gives every item its index or operand. The tests find lines by their text.
#pragma once

#include <algorithm>
#include <array>
#include <cassert>
#include <cstdint>
#include <cstring>
#include <span>

#include <kernway/kernel.hpp>

namespace faults {

using Operands = std::span<const std::int64_t>;

inline std::int64_t own(Operands at) { return at[kw::global_id()]; }

KW_KERNEL void read_span(Operands at, std::span<const int> data, std::span<int> out) {
  out[kw::global_id()] = data[own(at)];
}

KW_KERNEL void write_pointer(Operands at, int* data, std::span<int>) { *(data + own(at)) = 1; }

KW_KERNEL void add_atomically(Operands at, std::span<int> data, std::span<int>) {
  kw::atomic_add(data[own(at)], 1);
}

KW_KERNEL void shared_array(Operands at, int*, std::span<int> out) {
  KW_SHARED int tile[10];
  tile[own(at)] = 1;
  kw::barrier();
  out[kw::global_id()] = tile[0];
}

KW_KERNEL void dynamic_array(Operands at, int*, std::span<int> out) {
  out[kw::global_id()] = kw::dynamic_shared<int>()[own(at)];
}

KW_KERNEL void local_array(Operands at, int*, std::span<int> out) {
  int cells[10] = {};
  cells[own(at)] = 1;
  out[kw::global_id()] = cells[3];
}

KW_KERNEL void standard_array(Operands at, int* data, std::span<int> out) {
  const std::array<int, 10> values = {data[0]};
  out[kw::global_id()] = values[own(at)];
}

inline constexpr int primes[10] = {2, 3, 5, 7, 11, 13, 17, 19, 23, 29};

KW_KERNEL void constant_array(Operands at, int*, std::span<int> out) {
  out[kw::global_id()] = primes[own(at)];
}

inline int fetch(const int* from, std::int64_t index) { return from[index]; }

KW_KERNEL void in_a_helper(Operands at, int* data, std::span<int> out) {
  out[kw::global_id()] = fetch(kw::global_id() < 30 ? out.data() + kw::global_id() : data, own(at));
}

KW_KERNEL void next_element(std::span<const float> image, std::span<float> out) {
  const std::size_t i = kw::global_id();
  out[i] = image[i + 1];
}

KW_KERNEL void previous_element(std::span<int> out) {
  const int i = kw::global_id();
  out[i - 1] = i;
}

KW_KERNEL void loop_too_far(std::span<const int> data, std::span<int> out, int last) {
  int sum = 0;
  for (int k = 0; k <= last; ++k) sum += data[k];
  out[kw::global_id()] = sum;
}

KW_KERNEL void in_two_dimensions(std::span<int> out) {
  out[kw::global_id(1) * kw::global_size(0) + kw::global_id(0)] = 1;
}

struct Quad {
  int values[4];
};

KW_KERNEL void straddle_the_end(const int* data, std::span<Quad> out) {
  out[kw::global_id()] = reinterpret_cast<const Quad*>(data)[kw::global_id()];
}

KW_KERNEL void null_pointer(Operands at, int*, std::span<int> out) {
  int* target = own(at) == 0 ? &out[kw::global_id()] : nullptr;
  *target = 1;
}

KW_KERNEL void divide(Operands at, int dividend, std::span<int> out) {
  out[kw::global_id()] = dividend / int(own(at));
}

KW_KERNEL void take_remainder(Operands at, std::int64_t dividend, std::span<int> out) {
  out[kw::global_id()] = dividend % own(at);
}

KW_KERNEL void divide_uniformly(unsigned divisor, std::span<int> out) {
  if (kw::global_id() == 37) out[0] = 100U / divisor;
}

KW_KERNEL void chosen_member(Operands at, std::span<int> out) {
  struct {
    int first[4], second[20];
  } both{};
  (kw::global_id() % 2 == 0 ? both.first[own(at)] : both.second[own(at)]) = 1;
  out[kw::global_id()] = both.second[own(at)];
}

KW_KERNEL void checked_accessor(Operands at, std::span<int> out) {
  out[kw::global_id()] = std::array{1, 2, 3, 4}.at(own(at));
}

KW_KERNEL void assertion(Operands at) { assert(own(at) < 10 && "too large"); }

/// Each case comes close to a form whose check can be proved away. `in` holds 0 to 99, one for each item.
KW_KERNEL void near_miss(int which, std::span<const int> in, std::span<int> out) {
  const int i = kw::global_id(), n = in.size(), value = in[i];
  int small[4] = {}, grid[3][4] = {}, bytes[255] = {};
  int& result = out[i];
  switch (which) {
    case 0:
      result = in[i + 1] * 0;
      break;
    case 1:
      result = small[(value - 1) % 4];
      break;
    case 2:
      result = small[value & 4];
      break;
    case 3:
      result = small[(value - 1) >> 30];
      break;
    case 4:
      result = bytes[std::uint8_t(value - 1)];
      break;
    case 5:
      result = bytes[std::int8_t(value + 29)];
      break;
    case 6:
      result = in[std::min(i - 1, n - 1)];
      break;
    case 7:
      result = in[std::clamp(i + 1, 0, n)];
      break;
    case 8:
      result = in[n - i];
      break;
    case 9:
      result = in[kw::global_id() << 62];
      break;
    case 10:
      result = grid[0][value % 5];
      break;
    case 11:
      result = in.first(99)[i];
      break;
    case 12:
      result = std::span(in.data(), 1000)[i + 1];
      break;
    case 13:
      result = *in.end();
      break;
    case 14:
      result = (&value)[i & 1];
      break;
    case 15:
      std::memcpy(small, &in[i], 2 * sizeof(int));
      break;
    case 16:
      for (int k = 0; k <= 4; ++k) small[k] = k;
      break;
    case 17:
      for (int k = i; k != n; k += 2) result += in[k];
      break;
    case 18:
      for (std::uint8_t k = 11; k < 200 || k == 255; k -= 4) result += bytes[k];
      break;
    default:
      result = small[value & 3] + bytes[value] + in[n - 1 - i];
  }
}
inline constexpr int near_misses = 19;

KW_KERNEL void inactive_lanes(Operands at, std::span<const int> data, std::span<const int> nothing,
                              std::span<int> out) {
  const std::int64_t index = own(at);
  const int local[10] = {1, 2, 3};
  int sum = nothing.empty() ? 0 : nothing[0];
  if (index >= 0 && index < 10) sum += data[index] + local[index] + primes[index];
  if (index != 0 && index != -1) sum += INT64_MIN / index % 5;
  if (index == 12345) sum += data[1'000'000'000] + 7 / int(nothing.size());
  for (std::size_t k = kw::global_id(); k < data.size(); ++k) sum += data[k];
  out[kw::global_id()] = sum;
}

}  // namespace faults
