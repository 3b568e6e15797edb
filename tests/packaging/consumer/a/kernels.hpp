#pragma once

#include <kernway/kernel.hpp>

#include "generated.hpp"
#include "tracked.hpp"

static_assert(__cplusplus > 202002L);

KW_KERNEL void report_settings(std::span<int> out) {
  out[0] = tracked;
  out[1] = INHERITED;
  out[2] = sizeof WORDS;
  out[3] = FROM_OPTION;
  out[4] = generated;
#ifdef NDEBUG
  out[5] = 1;
#endif
}
