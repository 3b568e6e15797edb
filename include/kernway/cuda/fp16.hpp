// Stands for <cuda_fp16.h>. __half is kw::half.
#pragma once

#include <kernway/cuda/float_intrinsics.hpp>
#include <kernway/cuda/short_float_parts.hpp>
#include <kernway/cuda/vector_types.hpp>
#include <kernway/kernel/extremes.hpp>

// NOLINTBEGIN(*-identifier-naming): CUDA's names.

using __half = kw::half;
using __half2 = kw::detail::cu::Pair<__half>;
using __half_raw = kw::detail::cu::Encoding<__half>;
using __half2_raw = kw::detail::cu::PairEncoding<__half>;
using __nv_half = __half;
using __nv_half2 = __half2;
using nv_half = __half;
using nv_half2 = __half2;
#ifndef CUDA_NO_HALF
using half = __half;
using half2 = __half2;
#endif

#define KW_SHORT __half
#define KW_NAMED(before, after) before##half##after
#include <kernway/cuda/short_float_functions.hpp>

inline __half2 __half2half2(__half x) { return {x, x}; }

#define CUDART_ZERO_FP16 __half::from_bits(0)
#define CUDART_NEG_ZERO_FP16 (-CUDART_ZERO_FP16)
#define CUDART_ONE_FP16 __half(1)
#define CUDART_NAN_FP16 __half::from_bits(0x7fff)
#define CUDART_INF_FP16 std::numeric_limits<__half>::infinity()
#define CUDART_MAX_NORMAL_FP16 (std::numeric_limits<__half>::max)()
#define CUDART_MIN_DENORM_FP16 std::numeric_limits<__half>::denorm_min()

// NOLINTEND(*-identifier-naming)
