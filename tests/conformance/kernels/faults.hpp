// In each kernel, `at` gives every item its index or operand. The tests find lines by their text.
#pragma once

#include <array>
#include <cassert>
#include <cstdint>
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

KW_KERNEL void assertion(Operands at) { assert(own(at) < 10 && "too large"); }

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
