// The functions that need no call on any instruction set, whatever their operands.
#pragma once

#include <cmath>
#include <span>

#include <kernway/kernel.hpp>

template <class T>
T without_calls(T x, T y) {
  using namespace std;
  const T rounded = floor(x) + ceil(x) + trunc(x) + round(x) + rint(x) + fmin(x, y) + fmax(x, y) + sqrt(x);
  const T logarithms = log(x) + log2(x) + log10(x) + log1p(x);
  return rounded + logarithms + exp(x) + exp2(x) + expm1(x) + tanh(x) + asin(x) + acos(x) + atan(x) +
         pow(x, T{3});
}

KW_KERNEL void inline_only(float y, std::span<float> floats, std::span<double> doubles) {
  float& x = floats[kw::global_id()];
  x = without_calls(x, y) + std::pow(x, y) + std::erf(x) + std::fma(x, y, x);
  doubles[kw::global_id()] = without_calls<double>(x, y);
}
