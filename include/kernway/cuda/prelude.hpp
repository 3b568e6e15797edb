// Goes ahead of every .cu file. Not for direct use.
#pragma once

#include <float.h>   // NOLINT(*-deprecated-headers): nvcc brings in the global names.
#include <limits.h>  // NOLINT(*-deprecated-headers)
#include <stdint.h>  // NOLINT(*-deprecated-headers)

// Not <algorithm>: under `using namespace std`, it would clash with a file's own `count` or `rotate`.
#include <array>
#include <limits>
#include <new>
#include <utility>

#include <kernway/cuda.hpp>

// NOLINTBEGIN(*-reserved-identifier, *-identifier-naming, *-macro-usage, *-macro-to-enum): CUDA's names.
#define __CUDACC__ 1
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 0
#define __CUDACC_VER_BUILD__ 0
#ifndef __CUDA_ARCH__
// The first with bfloat16 and warp reductions, whose kernels are often empty for older ones.
#define __CUDA_ARCH__ 800
#endif

// It has no effect here, and nvcc accepts it in more places than Clang does.
#define __restrict__

// The compiler puts this in place of an `alignas` that follows __shared__, where C++ allows none.
#define _Algnas _Alignas
// NOLINTEND(*-reserved-identifier, *-identifier-naming, *-macro-usage, *-macro-to-enum)
