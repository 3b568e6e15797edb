// The kernels of test_data.py.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include <kernway/kernel.hpp>

KW_KERNEL void blend(std::int64_t factor, std::span<const std::int64_t> table,
                     std::span<const std::int64_t> id, std::span<std::int64_t> data) {
  const auto row = kw::global_id();
  data[row] = data[row] * factor + table[id[row / 64] % table.size()];
}

namespace {

template <class T>
KW_KERNEL void saxpy(T a, std::span<const T> x, std::span<T> y, std::span<T> before) {
  before[kw::global_id()] += y[kw::global_id()];
  y[kw::global_id()] += a * x[kw::global_id()];
}

struct Body {
  std::int8_t kind;
  double mass;
  std::array<float, 2> place;
};

KW_KERNEL void move(std::span<Body> body, std::span<std::array<float, 2>> speed, std::span<Body> former,
                    std::span<float> corners, std::span<bool> is_heavy) {
  const auto row = kw::global_id();
  former[row] = body[row];
  for (int axis = 0; axis < 2; ++axis) {
    body[row].place[axis] += speed[row][axis];
    speed[row][axis] /= 2;
  }
  corners[6 * row + 5] = body[row].place[0];
  is_heavy[row] = body[row].mass > 1;
}

}  // namespace

KW_KERNEL void look_up(std::span<const float> table, std::span<const std::int64_t> id,
                       std::span<float> found) {
  found[kw::global_id()] = table[id[kw::global_id()]];
}
