#pragma once

#include <cmath>
#include <cstdio>

#include <kernway/kernel.hpp>

KW_KERNEL void nothing() {}

KW_KERNEL void saxpy(float a, std::span<const float> x, std::span<float> y) {
  const std::size_t i = kw::global_id();
  y[i] += a * x[i];
}

KW_KERNEL void fill(int value, int* out) { out[kw::global_id()] = value; }

KW_KERNEL void copy(std::span<const int> in, std::span<int> out) {
  out[kw::global_id()] = in[kw::global_id()];
}

KW_KERNEL void multiply_add(unsigned factor, unsigned term, std::span<unsigned> values) {
  unsigned& value = values[kw::global_id()];
  value = value * factor + term;
}

KW_KERNEL void blend(unsigned term, std::span<const unsigned> in, std::span<unsigned> out) {
  const std::size_t i = kw::global_id();
  out[i] = out[i] * 3 + in[i] + term;
}

KW_KERNEL void gather(std::span<const int> indices, std::span<const int> table, std::span<int> out) {
  out[kw::global_id()] = table[indices[kw::global_id()]];
}

KW_KERNEL void visit(std::span<int> visits) {
  const std::size_t row = kw::global_id(2) * kw::global_size(1) + kw::global_id(1);
  visits[row * kw::global_size(0) + kw::global_id(0)] += 1;
}

KW_KERNEL void report_group(std::span<std::size_t, 4> out) {
  if (kw::global_id(0) + kw::global_id(1) + kw::global_id(2) != 0) return;
  for (std::size_t d = 0; d < 3; ++d) out[d] = kw::group_size(d);
  out[3] = kw::dynamic_shared<char>().size();
}

KW_KERNEL void reverse_groups(std::span<int> values) {
  KW_SHARED int tile[64];
  tile[kw::local_id()] = values[kw::global_id()];
  kw::barrier();
  values[kw::global_id()] = tile[63 - kw::local_id()];
}

enum class Mode : std::int16_t { down = -3, up = 7 };

struct alignas(16) Padded {
  char c;
  double d;
};

struct alignas(256) Wide {
  int value;
};

KW_KERNEL void echo_numbers(std::int8_t a, std::uint16_t b, int c, std::uint64_t d, bool e, float f, double g,
                            std::span<double> out) {
  out[0] = a;
  out[1] = b;
  out[2] = c;
  out[3] = static_cast<double>(d);
  out[4] = e ? 1 : 0;
  out[5] = f;
  out[6] = g;
}

KW_KERNEL void echo_structs(char c, Padded padded, Mode mode, const Wide& wide, std::span<double> out) {
  out[0] = c;
  out[1] = padded.c + padded.d;
  out[2] = static_cast<int>(mode);
  out[3] = wide.value;
}

KW_KERNEL void divide(std::span<const float> a, std::span<const float> b, std::span<float> out) {
  out[kw::global_id()] = a[kw::global_id()] / b[kw::global_id()];
}

KW_KERNEL void tangent(std::span<double> values) {
  values[kw::global_id()] = std::tan(values[kw::global_id()]);
}

KW_KERNEL void say(int number) { std::printf("item %zu says %d\n", kw::global_id(), number); }
