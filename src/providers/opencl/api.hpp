// The OpenCL 1.2 functions that the provider calls, found at run time.
#pragma once

// The newest version names every query and error code. Only functions of 1.2 are called.
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include <memory>
#include <mutex>
#include <string>
#include <type_traits>

// clang-format off
#define KW_OPENCL_FUNCTIONS(X)                                                                              \
  X(clGetPlatformIDs) X(clGetPlatformInfo) X(clGetDeviceIDs) X(clGetDeviceInfo)                             \
  X(clCreateContext) X(clReleaseContext) X(clCreateBuffer) X(clReleaseMemObject)                            \
  X(clCreateCommandQueue) X(clReleaseCommandQueue) X(clFlush) X(clFinish)                                   \
  X(clCreateProgramWithSource) X(clCreateProgramWithBinary) X(clBuildProgram) X(clReleaseProgram)           \
  X(clGetProgramInfo) X(clGetProgramBuildInfo)                                                              \
  X(clCreateKernel) X(clReleaseKernel) X(clGetKernelWorkGroupInfo) X(clSetKernelArg)                        \
  X(clEnqueueNDRangeKernel) X(clEnqueueNativeKernel) X(clEnqueueReadBuffer) X(clEnqueueWriteBuffer)         \
  X(clEnqueueCopyBuffer) X(clEnqueueFillBuffer) X(clEnqueueMapBuffer) X(clEnqueueUnmapMemObject)            \
  X(clEnqueueMarkerWithWaitList) X(clEnqueueBarrierWithWaitList)                                            \
  X(clWaitForEvents) X(clSetEventCallback) X(clGetEventInfo) X(clGetEventProfilingInfo) X(clReleaseEvent)
// clang-format on

namespace kw::providers::opencl {

struct Api {
#define KW_OPENCL_MEMBER(name) decltype(&::name) name = nullptr;
  KW_OPENCL_FUNCTIONS(KW_OPENCL_MEMBER)
#undef KW_OPENCL_MEMBER

  /// From KERNWAY_OPENCL_LIBRARY if that is set, else from what the process has linked or preloaded, else
  /// from the ICD loader. Throws kw::Error, saying what to install.
  static Api load();
};

/// The functions as one platform must be called: `driver->clFinish(queue)`.
class Driver {
 public:
  enum class Kind : std::uint8_t { other, pocl, oclgrind };

  /// Lives for one call.
  struct Access {
    const Api* api;
    std::unique_lock<std::recursive_mutex> lock;

    const Api* operator->() const { return api; }
  };

  Driver(const Api& api, Kind kind) : api_(&api), kind_(kind) {}

  Access operator->() const;
  [[nodiscard]] Kind kind() const { return kind_; }

 private:
  const Api* api_;
  Kind kind_;
};

struct Release {
  const Driver* driver = nullptr;

  void operator()(cl_context context) const;
  void operator()(cl_command_queue queue) const;
  void operator()(cl_mem memory) const;
  void operator()(cl_program program) const;
  void operator()(cl_kernel kernel) const;
  void operator()(cl_event event) const;
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

/// Reads a string through `query(size, value, size_out)`, without the blanks that vendors put around it. It
/// is empty if the query fails.
template <class Query>
std::string text_from(Query&& query) {
  std::size_t size = 0;
  if (query(0, nullptr, &size) != CL_SUCCESS || size == 0) return "";
  std::string text(size, '\0');
  if (query(size, text.data(), nullptr) != CL_SUCCESS) return "";
  constexpr std::string_view blanks(" \t\r\n\0", 5);
  text.erase(text.find_last_not_of(blanks) + 1);
  return text.erase(0, text.find_first_not_of(blanks));
}

}  // namespace kw::providers::opencl
