// Holds the provider's own declarations to NVIDIA's headers. If it compiles, they agree.
#include <cuda.h>
#include <cudaTypedefs.h>
#include <nvrtc.h>
#if __has_include(<cufile.h>)
#include <cufile.h>
#endif
#if __has_include(<cublas_v2.h>) && __has_include(<cufft.h>)
#include <cublas_v2.h>
#include <cufft.h>
#endif

#include <cstddef>
#include <type_traits>

#include "providers/cuda/api.hpp"
#include "providers/cuda/cufile_api.hpp"
#include "providers/cuda/math_api.hpp"
#include "providers/cuda/nvrtc_api.hpp"

namespace {

using namespace kw::providers::cuda;

/// NVIDIA's type for one of ours.
template <class T>
struct Vendor : std::type_identity<T> {};
template <class T>
using VendorType = typename Vendor<T>::type;
template <class T>
struct Vendor<T*> : std::type_identity<VendorType<T>*> {};
template <class T>
struct Vendor<const T> : std::type_identity<const VendorType<T>> {};
template <class Returned, class... Parameters>
struct Vendor<Returned(Parameters...)> : std::type_identity<VendorType<Returned>(VendorType<Parameters>...)> {
};

#define STANDS_FOR(Ours, Theirs)                                                     \
  static_assert(sizeof(Ours) == sizeof(Theirs) && alignof(Ours) == alignof(Theirs)); \
  template <>                                                                        \
  struct Vendor<Ours> : std::type_identity<Theirs> {};
STANDS_FOR(api::Context, CUcontext)
STANDS_FOR(api::Module, CUmodule)
STANDS_FOR(api::Function, CUfunction)
STANDS_FOR(api::Stream, CUstream)
STANDS_FOR(api::Event, CUevent)
STANDS_FOR(api::Graph, CUgraph)
STANDS_FOR(api::GraphNode, CUgraphNode)
STANDS_FOR(api::GraphExec, CUgraphExec)
STANDS_FOR(api::Result, CUresult)
STANDS_FOR(api::DeviceAttribute, CUdevice_attribute)
STANDS_FOR(api::FunctionAttribute, CUfunction_attribute)
STANDS_FOR(api::CachePreference, CUfunc_cache)
STANDS_FOR(api::CaptureMode, CUstreamCaptureMode)
STANDS_FOR(api::LookupStatus, CUdriverProcAddressQueryResult)
STANDS_FOR(api::Uuid, CUuuid)
STANDS_FOR(api::KernelNode, CUDA_KERNEL_NODE_PARAMS_v2)
STANDS_FOR(nvrtc_api::Program, nvrtcProgram)
STANDS_FOR(nvrtc_api::Result, nvrtcResult)

static_assert(std::is_same_v<VendorType<api::Lookup*>, PFN_cuGetProcAddress_v12000>);
#define KW_CUDA_FUNCTION(name, vendor_name, version, ...) \
  static_assert(std::is_same_v<VendorType<decltype(api::Functions::name)>, PFN_##vendor_name##_v##version>);
#include "providers/cuda/functions.def"

#define SAME_NVRTC_FUNCTION(name, vendor_name, ...) \
  static_assert(std::is_same_v<VendorType<decltype(nvrtc_api::Functions::name)>, decltype(&vendor_name)>);
KW_NVRTC_FUNCTIONS(SAME_NVRTC_FUNCTION)
SAME_NVRTC_FUNCTION(error_string, nvrtcGetErrorString)

#define SAME(ours, theirs) static_assert(static_cast<unsigned>(ours) == static_cast<unsigned>(theirs));
#define KW_CUDA_ATTRIBUTE(name, vendor_name, value) \
  SAME(api::DeviceAttribute::name, CU_DEVICE_ATTRIBUTE_##vendor_name)
#include "providers/cuda/attributes.def"

SAME(api::CaptureMode::relaxed, CU_STREAM_CAPTURE_MODE_RELAXED)
SAME(api::Result::success, CUDA_SUCCESS)
SAME(api::Result::invalid_value, CUDA_ERROR_INVALID_VALUE)
SAME(api::Result::out_of_memory, CUDA_ERROR_OUT_OF_MEMORY)
SAME(api::Result::not_initialized, CUDA_ERROR_NOT_INITIALIZED)
SAME(api::Result::deinitialized, CUDA_ERROR_DEINITIALIZED)
SAME(api::Result::stub_library, CUDA_ERROR_STUB_LIBRARY)
SAME(api::Result::no_device, CUDA_ERROR_NO_DEVICE)
SAME(api::Result::unsupported_ptx_version, CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
SAME(api::Result::not_ready, CUDA_ERROR_NOT_READY)
SAME(api::Result::illegal_address, CUDA_ERROR_ILLEGAL_ADDRESS)
SAME(api::Result::misaligned_address, CUDA_ERROR_MISALIGNED_ADDRESS)
SAME(api::Result::system_driver_mismatch, CUDA_ERROR_SYSTEM_DRIVER_MISMATCH)
SAME(nvrtc_api::Result::success, NVRTC_SUCCESS)
SAME(api::FunctionAttribute::max_threads_per_block, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
SAME(api::FunctionAttribute::shared_size_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)
SAME(api::FunctionAttribute::local_size_bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)
SAME(api::FunctionAttribute::num_regs, CU_FUNC_ATTRIBUTE_NUM_REGS)
SAME(api::FunctionAttribute::max_dynamic_shared_size_bytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
SAME(api::CachePreference::none, CU_FUNC_CACHE_PREFER_NONE)
SAME(api::CachePreference::shared, CU_FUNC_CACHE_PREFER_SHARED)
SAME(api::CachePreference::l1, CU_FUNC_CACHE_PREFER_L1)
SAME(api::CachePreference::equal, CU_FUNC_CACHE_PREFER_EQUAL)
SAME(api::stream_non_blocking, CU_STREAM_NON_BLOCKING)
SAME(api::event_disable_timing, CU_EVENT_DISABLE_TIMING)
SAME(api::host_memory_mapped, CU_MEMHOSTALLOC_DEVICEMAP)
SAME(api::lookup_legacy_stream, CU_GET_PROC_ADDRESS_LEGACY_STREAM)
SAME(api::compute_mode_prohibited, CU_COMPUTEMODE_PROHIBITED)

#define SAME_PLACE(ours, theirs) \
  SAME(offsetof(api::KernelNode, ours), offsetof(CUDA_KERNEL_NODE_PARAMS_v2, theirs))
SAME_PLACE(function, func)
SAME_PLACE(grid, gridDimX)
SAME_PLACE(block, blockDimX)
SAME_PLACE(shared_bytes, sharedMemBytes)
SAME_PLACE(parameters, kernelParams)
SAME_PLACE(extra, extra)
SAME_PLACE(kernel, kern)
SAME_PLACE(context, ctx)

#if __has_include(<cufile.h>)
STANDS_FOR(cufile_api::Status, CUfileError_t)
STANDS_FOR(cufile_api::File, CUfileDescr_t)
template <>
struct Vendor<cufile_api::Properties> : std::type_identity<CUfileDrvProps_t> {};
static_assert(sizeof(cufile_api::Properties) >= sizeof(CUfileDrvProps_t));
static_assert(std::is_same_v<VendorType<cufile_api::DriverOpen>, decltype(cuFileDriverOpen)>);
static_assert(
    std::is_same_v<VendorType<cufile_api::DriverGetProperties>, decltype(cuFileDriverGetProperties)>);
static_assert(std::is_same_v<VendorType<cufile_api::HandleRegister>, decltype(cuFileHandleRegister)>);
static_assert(std::is_same_v<VendorType<cufile_api::HandleDeregister>, decltype(cuFileHandleDeregister)>);
static_assert(std::is_same_v<VendorType<cufile_api::Read>, decltype(cuFileRead)>);
SAME(offsetof(cufile_api::File, descriptor), offsetof(CUfileDescr_t, handle.fd))
SAME(offsetof(cufile_api::Properties, minor_version), offsetof(CUfileDrvProps_t, nvfs.minor_version))
SAME(offsetof(cufile_api::Properties, supported_storage), offsetof(CUfileDrvProps_t, nvfs.dstatusflags))
SAME(cufile_api::File::descriptor_kind, CU_FILE_HANDLE_TYPE_OPAQUE_FD)
SAME(cufile_api::Code::driver_not_initialized, CU_FILE_DRIVER_NOT_INITIALIZED)
SAME(cufile_api::Code::platform_not_supported, CU_FILE_PLATFORM_NOT_SUPPORTED)
SAME(cufile_api::Code::io_not_supported, CU_FILE_IO_NOT_SUPPORTED)
SAME(cufile_api::Code::device_not_supported, CU_FILE_DEVICE_NOT_SUPPORTED)
SAME(cufile_api::Code::driver_already_open, CU_FILE_DRIVER_ALREADY_OPEN)
SAME(cufile_api::Code::io_disabled, CU_FILE_IO_DISABLED)
#endif

#ifdef CUFFT_VERSION
STANDS_FOR(cublas_api::Handle, cublasHandle_t)
STANDS_FOR(cublas_api::Status, cublasStatus_t)
STANDS_FOR(cublas_api::Operation, cublasOperation_t)
STANDS_FOR(cublas_api::Type, cudaDataType)
STANDS_FOR(cublas_api::Compute, cublasComputeType_t)
STANDS_FOR(cublas_api::Algorithm, cublasGemmAlgo_t)
STANDS_FOR(cublas_api::MathMode, cublasMath_t)
STANDS_FOR(cufft_api::Result, cufftResult)
STANDS_FOR(cufft_api::Type, cufftType)
STANDS_FOR(cufft_api::Complex<float>, cufftComplex)
STANDS_FOR(cufft_api::Complex<double>, cufftDoubleComplex)
// In C++, cublasGemmEx has an overload.
#define SAME_FUNCTION(Ours, theirs) static_assert(sizeof(static_cast<VendorType<Ours>*>(&(theirs))) != 0);
SAME_FUNCTION(cublas_api::Create, cublasCreate_v2)
SAME_FUNCTION(cublas_api::Destroy, cublasDestroy_v2)
SAME_FUNCTION(cublas_api::SetStream, cublasSetStream_v2)
SAME_FUNCTION(cublas_api::SetMathMode, cublasSetMathMode)
SAME_FUNCTION(cublas_api::GemmEx, cublasGemmEx)
SAME_FUNCTION(cufft_api::Plan1d, cufftPlan1d)
SAME_FUNCTION(cufft_api::Destroy, cufftDestroy)
SAME_FUNCTION(cufft_api::SetStream, cufftSetStream)
SAME_FUNCTION(cufft_api::Exec<float>, cufftExecC2C)
SAME_FUNCTION(cufft_api::Exec<double>, cufftExecZ2Z)
SAME(cublas_api::Status::success, CUBLAS_STATUS_SUCCESS)
SAME(cublas_api::Operation::none, CUBLAS_OP_N)
SAME(cublas_api::Operation::transpose, CUBLAS_OP_T)
SAME(cublas_api::Type::float16, CUDA_R_16F)
SAME(cublas_api::Type::bfloat16, CUDA_R_16BF)
SAME(cublas_api::Type::float32, CUDA_R_32F)
SAME(cublas_api::Type::float64, CUDA_R_64F)
SAME(cublas_api::Compute::float32, CUBLAS_COMPUTE_32F)
SAME(cublas_api::Compute::float64, CUBLAS_COMPUTE_64F)
SAME(cublas_api::Algorithm::chosen_by_cublas, CUBLAS_GEMM_DEFAULT)
SAME(cublas_api::MathMode::no_reduced_precision_reduction, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION)
SAME(cufft_api::Result::success, CUFFT_SUCCESS)
SAME(cufft_api::Type::complex_float, CUFFT_C2C)
SAME(cufft_api::Type::complex_double, CUFFT_Z2Z)
SAME(cufft_api::forward, CUFFT_FORWARD)
SAME(cufft_api::inverse, CUFFT_INVERSE)
#endif

// Every code has its right number, and none is left out. Another toolkit has other codes.
#if CUDA_VERSION == 13000
#pragma GCC diagnostic error "-Wswitch"
constexpr bool is_classified(CUresult result) {
  switch (result) {
#define KW_CUDA_RESULT(name, value, kind) \
  case CUDA_ERROR_##name:                 \
    SAME(CUDA_ERROR_##name, value)        \
    return true;
#include "providers/cuda/results.def"
    case CUDA_SUCCESS:
      break;
  }
  return false;
}
static_assert(is_classified(CUDA_ERROR_UNKNOWN));
#endif

}  // namespace
