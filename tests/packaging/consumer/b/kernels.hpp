#pragma once

#include <kernway/kernel.hpp>

template <class T>
KW_KERNEL void scale(T factor, std::span<T> values) {
  values[kw::global_id()] *= factor;
}

KW_KERNEL void residue(float a, float* out) { *out = a * a - 16785408.F; }
