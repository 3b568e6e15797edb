#pragma once

#include <kernway/kernel.hpp>

template <class T>
KW_KERNEL void negate(T* values) {
  values[kw::global_id()] = -values[kw::global_id()];
}
