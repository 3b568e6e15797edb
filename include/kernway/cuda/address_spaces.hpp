// Questions about where a pointer leads. They are declared so that a kernel that asks one is told why not.
#pragma once

#include <cstddef>

#include <kernway/cuda/qualifiers.hpp>

// NOLINTBEGIN(*-identifier-naming): CUDA's names.

#define KW_CUDA_ADDRESS_SPACE(Space, space)                                                               \
  KW_DETAIL_CUDA_MARK("kernway.refused",                                                                  \
                      "a kernel cannot test a pointer's address space; pass that along with the pointer") \
  unsigned __is##Space(const void* pointer);                                                              \
  KW_DETAIL_CUDA_MARK(                                                                                    \
      "kernway.refused",                                                                                  \
      "__cvta_generic_to_" #space                                                                         \
      " makes an address for inline PTX, which is not allowed in a kernel; use the pointer itself")       \
  std::size_t __cvta_generic_to_##space(const void* pointer);

KW_CUDA_ADDRESS_SPACE(Global, global)
KW_CUDA_ADDRESS_SPACE(Shared, shared)
KW_CUDA_ADDRESS_SPACE(Constant, constant)
KW_CUDA_ADDRESS_SPACE(Local, local)

#undef KW_CUDA_ADDRESS_SPACE

// NOLINTEND(*-identifier-naming)
