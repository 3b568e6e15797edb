// The parts of cuBLAS and cuFFT that Kernway calls. tests/cuda/declarations_test.cpp holds them to the
// headers.
#pragma once

#include "providers/cuda/api.hpp"

namespace kw::providers::cuda::cublas_api {

using Handle = struct OpaqueHandle*;

enum class Status : unsigned { success = 0 };
enum class Operation : unsigned { none = 0, transpose = 1 };
enum class Type : unsigned { float32 = 0, float64 = 1, float16 = 2, bfloat16 = 14 };
/// Neither allows TF32.
enum class Compute : unsigned { float32 = 68, float64 = 70 };
enum class Algorithm : int { chosen_by_cublas = -1 };
enum class MathMode : unsigned { no_reduced_precision_reduction = 16 };

using Create = Status(Handle*);
using Destroy = Status(Handle);
using SetStream = Status(Handle, api::Stream);
using SetMathMode = Status(Handle, MathMode);
/// On column-major matrices.
using GemmEx = Status(Handle, Operation of_a, Operation of_b, int rows, int columns, int depth,
                      const void* alpha, const void* a, Type, int a_stride, const void* b, Type, int b_stride,
                      const void* beta, void* c, Type, int c_stride, Compute, Algorithm);

}  // namespace kw::providers::cuda::cublas_api

namespace kw::providers::cuda::cufft_api {

using Plan = int;

enum class Result : unsigned { success = 0 };
enum class Type : unsigned { complex_float = 0x29, complex_double = 0x69 };

template <class T>
struct alignas(2 * sizeof(T)) Complex {
  T real, imaginary;
};

inline constexpr int forward = -1;
inline constexpr int inverse = 1;

using Plan1d = Result(Plan*, int length, Type, int count);
using Destroy = Result(Plan);
using SetStream = Result(Plan, api::Stream);
template <class T>
using Exec = Result(Plan, Complex<T>* input, Complex<T>* output, int direction);

}  // namespace kw::providers::cuda::cufft_api
