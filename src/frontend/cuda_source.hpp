// A .cu file is C++ but for a few tokens. The rest of CUDA is in the headers of include/kernway/cuda.
#pragma once

#include <array>
#include <string>
#include <vector>

#include <llvm/Support/VirtualFileSystem.h>

namespace kw::frontend {

/// Goes ahead of every .cu file.
inline constexpr const char* cuda_prelude = "kernway/cuda/prelude.hpp";

/// A header of the toolkit, and what stands for it: <kernway/OURS.hpp>.
struct ToolkitHeader {
  const char* name;
  const char* ours;
};

inline constexpr auto toolkit_headers = std::to_array<ToolkitHeader>({
    {"builtin_types.h", "cuda"},
    {"cooperative_groups.h", "cuda/cooperative_groups"},
    {"cooperative_groups/memcpy_async.h", "cuda/cooperative_groups"},
    {"cooperative_groups/reduce.h", "cuda/cooperative_groups"},
    {"cooperative_groups/scan.h", "cuda/cooperative_groups"},
    {"cuComplex.h", "cuda/complex"},
    {"cublas.h", "cuda/library_types"},
    {"cublasLt.h", "cuda/library_types"},
    {"cublasXt.h", "cuda/library_types"},
    {"cublas_v2.h", "cuda/library_types"},
    {"cuda.h", "cuda"},
    {"cuda/atomic", "cuda/atomic_objects"},
    {"cuda/barrier", "cuda/pipeline"},
    {"cuda/pipeline", "cuda/pipeline"},
    {"cuda/std/array", "cuda/standard_library"},
    {"cuda/std/atomic", "cuda/atomic_objects"},
    {"cuda/std/bit", "cuda/standard_library"},
    {"cuda/std/cassert", "cuda/standard_library"},
    {"cuda/std/cfloat", "cuda/standard_library"},
    {"cuda/std/climits", "cuda/standard_library"},
    {"cuda/std/cmath", "cuda/standard_library"},
    {"cuda/std/complex", "cuda/standard_library"},
    {"cuda/std/concepts", "cuda/standard_library"},
    {"cuda/std/cstddef", "cuda/standard_library"},
    {"cuda/std/cstdint", "cuda/standard_library"},
    {"cuda/std/limits", "cuda/standard_library"},
    {"cuda/std/span", "cuda/standard_library"},
    {"cuda/std/tuple", "cuda/standard_library"},
    {"cuda/std/type_traits", "cuda/standard_library"},
    {"cuda/std/utility", "cuda/standard_library"},
    {"cuda_bf16.h", "cuda/bf16"},
    {"cuda_fp16.h", "cuda/fp16"},
    {"cuda_fp8.h", "cuda/bf16"},
    {"cuda_pipeline.h", "cuda/pipeline"},
    {"cuda_pipeline_primitives.h", "cuda/pipeline"},
    {"cuda_runtime.h", "cuda"},
    {"cuda_runtime_api.h", "cuda"},
    {"cufft.h", "cuda/complex"},
    {"cufftXt.h", "cuda/complex"},
    {"curand_kernel.h", "cuda/random"},
    {"cusolverDn.h", "cuda/library_types"},
    {"cusparse.h", "cuda/library_types"},
    {"cusparse_v2.h", "cuda/library_types"},
    {"device_atomic_functions.h", "cuda"},
    {"device_functions.h", "cuda"},
    {"device_launch_parameters.h", "cuda"},
    {"driver_types.h", "cuda"},
    {"math_constants.h", "cuda/math_constants"},
    {"math_functions.h", "cuda"},
    {"mma.h", "cuda/mma"},
    {"nccl.h", "cuda/library_types"},
    {"vector_functions.h", "cuda"},
    {"vector_types.h", "cuda"},
});

/// The text of the toolkit's header: it includes ours, and hides from it such macros of the file as `Real`.
std::string stand_in_text(const ToolkitHeader& header);

/// Makes each <<<...>>> a comment, so that a launch is a call, and smooths over what nvcc accepts and Clang
/// does not. Every other character keeps its place.
void turn_cuda_into_cpp(std::string& text);

/// `files` with that done to each, and without the headers of an installed toolkit, which would clash with
/// ours. So a file means the same on every machine.
llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> as_seen_from_cuda(
    llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> files);

/// Takes the user's own -D and -U out of `flags` and returns them as directives, for after the prelude, whose
/// names a macro such as N must not change.
std::string take_user_macros(std::vector<std::string>& flags);

}  // namespace kw::frontend
