// cuBLAS and cuFFT. They are never closed, since other libraries in the process share them.
#pragma once

#include <deque>
#include <string_view>

#include "base/shared_library.hpp"
#include "providers/cuda/context.hpp"
#include "providers/cuda/math_api.hpp"
#include "providers/routines.hpp"

namespace kw::providers::cuda {

class Timeline;

struct CuBlas {
  explicit CuBlas(int cuda_version);

  SharedLibrary library;
  cublas_api::Create* create = library.require<cublas_api::Create*>("cublasCreate_v2");
  cublas_api::Destroy* destroy = library.require<cublas_api::Destroy*>("cublasDestroy_v2");
  cublas_api::SetStream* set_stream = library.require<cublas_api::SetStream*>("cublasSetStream_v2");
  cublas_api::SetMathMode* set_math_mode = library.require<cublas_api::SetMathMode*>("cublasSetMathMode");
  cublas_api::GemmEx* gemm = library.require<cublas_api::GemmEx*>("cublasGemmEx");
};

struct CuFft {
  explicit CuFft(int cuda_version);

  SharedLibrary library;
  cufft_api::Plan1d* plan = library.require<cufft_api::Plan1d*>("cufftPlan1d");
  cufft_api::Destroy* destroy = library.require<cufft_api::Destroy*>("cufftDestroy");
  cufft_api::SetStream* set_stream = library.require<cufft_api::SetStream*>("cufftSetStream");
  cufft_api::Exec<float>* run_floats = library.require<cufft_api::Exec<float>*>("cufftExecC2C");
  cufft_api::Exec<double>* run_doubles = library.require<cufft_api::Exec<double>*>("cufftExecZ2Z");
};

/// The libraries that suit one card. Any thread may use it.
class MathLibraries {
 public:
  /// The major version of CUDA whose libraries are wanted.
  explicit MathLibraries(int cuda_version) : cuda_version_(cuda_version) {}

  /// Each is null unless the library is to be used for that type. The first call may open it.
  [[nodiscard]] const CuBlas* cublas(DataType type) const;
  [[nodiscard]] const CuFft* cufft(DataType type) const;

 private:
  int cuda_version_;
};

/// The libraries' handles and plans for one queue, since none may serve two streams at once.
class LibraryCalls {
 public:
  LibraryCalls(const Context& context, MathLibraries libraries, Timeline& timeline)
      : context_(context), libraries_(libraries), timeline_(timeline) {}
  LibraryCalls(const LibraryCalls&) = delete;
  LibraryCalls& operator=(const LibraryCalls&) = delete;
  ~LibraryCalls();

  /// Has a library queue the kernel's work, with the context current, and returns its name. If that is empty,
  /// the kernel must run after all. `may_have_written` is set once a library has been given the output.
  std::string_view start(const ir::Function& kernel, const Dispatch& dispatch, bool& may_have_written);

 private:
  struct Plan {
    FourierTransform sizes;
    cufft_api::Plan handle;
  };

  bool open_handle(DataType type);
  [[nodiscard]] bool multiply(const MatrixProduct& product) const;
  /// Puts its plan first.
  bool make_plan(const FourierTransform& transform);
  [[nodiscard]] bool run_first_plan(const FourierTransform& transform) const;

  const Context& context_;
  const MathLibraries libraries_;
  Timeline& timeline_;
  const CuBlas* cublas_ = nullptr;
  cublas_api::Handle handle_ = nullptr;
  const CuFft* cufft_ = nullptr;
  /// The latest first.
  std::deque<Plan> plans_;
};

}  // namespace kw::providers::cuda
