#pragma once

namespace kw::detail {

inline void prefetch(const void* address) {
  __builtin_prefetch(address);
  // Otherwise g++ drops the calls to any function that does nothing but prefetch.
  asm volatile("");
}

}  // namespace kw::detail
