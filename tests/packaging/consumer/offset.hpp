#pragma once

#include <kernway/kernel.hpp>

template <class T, int amount>
KW_KERNEL void offset(T* values) {
  values[kw::global_id()] += amount;
}
