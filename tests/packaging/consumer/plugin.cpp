#include <cmath>

#include <kernway/kernel.hpp>
#include <kernway/kernway.hpp>

KW_KERNEL void tangent(double* values) { values[kw::global_id()] = std::tan(values[kw::global_id()]); }

extern "C" double tangent_of(double angle) {
  kw::Buffer<double> values(100, angle);
  kw::Device().launch<tangent>(values.size(), values);
  return values.read().back();
}
