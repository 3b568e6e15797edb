// Stands for <cuda_bf16.h>. __nv_bfloat16 is kw::bfloat16.
#pragma once

#include <kernway/cuda/fp16.hpp>

// NOLINTBEGIN(*-identifier-naming): CUDA's names.

using __nv_bfloat16 = kw::bfloat16;
using __nv_bfloat162 = kw::detail::cu::Pair<__nv_bfloat16>;
using __nv_bfloat16_raw = kw::detail::cu::Encoding<__nv_bfloat16>;
using __nv_bfloat162_raw = kw::detail::cu::PairEncoding<__nv_bfloat16>;
using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;

#define KW_SHORT __nv_bfloat16
#define KW_NAMED(before, after) before##bfloat16##after
#include <kernway/cuda/short_float_functions.hpp>

inline __nv_bfloat162 __bfloat162bfloat162(__nv_bfloat16 x) { return {x, x}; }

#define CUDART_ZERO_BF16 __nv_bfloat16::from_bits(0)
#define CUDART_NEG_ZERO_BF16 (-CUDART_ZERO_BF16)
#define CUDART_ONE_BF16 __nv_bfloat16(1)
#define CUDART_NAN_BF16 __nv_bfloat16::from_bits(0x7fff)
#define CUDART_INF_BF16 std::numeric_limits<__nv_bfloat16>::infinity()
#define CUDART_MAX_NORMAL_BF16 (std::numeric_limits<__nv_bfloat16>::max)()
#define CUDART_MIN_DENORM_BF16 std::numeric_limits<__nv_bfloat16>::denorm_min()

// NOLINTEND(*-identifier-naming)
