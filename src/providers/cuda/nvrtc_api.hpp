// The part of NVRTC that Kernway uses. tests/cuda/declarations_test.cpp holds it to nvrtc.h.
#pragma once

#include <cstddef>

// F(our name, NVRTC's, parameters...)
#define KW_NVRTC_FUNCTIONS(F)                                                                \
  F(version, nvrtcVersion, int*, int*)                                                       \
  F(count_architectures, nvrtcGetNumSupportedArchs, int*)                                    \
  F(get_architectures, nvrtcGetSupportedArchs, int*)                                         \
  F(create, nvrtcCreateProgram, Program*, const char*, const char*, int, const char* const*, \
    const char* const*)                                                                      \
  F(destroy, nvrtcDestroyProgram, Program*)                                                  \
  F(compile, nvrtcCompileProgram, Program, int, const char* const*)                          \
  F(log_size, nvrtcGetProgramLogSize, Program, std::size_t*)                                 \
  F(log, nvrtcGetProgramLog, Program, char*)                                                 \
  F(cubin_size, nvrtcGetCUBINSize, Program, std::size_t*)                                    \
  F(cubin, nvrtcGetCUBIN, Program, char*)                                                    \
  F(ptx_size, nvrtcGetPTXSize, Program, std::size_t*)                                        \
  F(ptx, nvrtcGetPTX, Program, char*)

namespace kw::providers::cuda::nvrtc_api {

using Program = struct OpaqueProgram*;

enum class Result : unsigned { success = 0 };

struct Functions {
#define KW_NVRTC_MEMBER(name, vendor_name, ...) Result (*name)(__VA_ARGS__) = nullptr;
  KW_NVRTC_FUNCTIONS(KW_NVRTC_MEMBER)
#undef KW_NVRTC_MEMBER
  const char* (*error_string)(Result) = nullptr;
};

}  // namespace kw::providers::cuda::nvrtc_api
