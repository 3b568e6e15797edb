// The least that an OpenCL program must do to run one kernel. It prints what `kernway run` prints.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <array>
#include <cstdio>

int main() {
  const char* source = R"(
      __kernel void saxpy(float a, __global const float* x, __global float* y) {
        const size_t i = get_global_id(0);
        y[i] += a * x[i];
      })";
  const float a = 2;
  std::array<float, 4> x{1, 2, 3, 4};
  std::array<float, 4> y = x;
  const std::size_t items = x.size();

  // A call that fails makes the later ones fail too, and so the result wrong.
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  clGetPlatformIDs(1, &platform, nullptr);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
  cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
  clBuildProgram(program, 1, &device, "", nullptr, nullptr);
  cl_kernel kernel = clCreateKernel(program, "saxpy", nullptr);
  cl_mem x_memory = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof x, x.data(), nullptr);
  cl_mem y_memory = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof y, y.data(), nullptr);
  clSetKernelArg(kernel, 0, sizeof a, &a);
  clSetKernelArg(kernel, 1, sizeof(cl_mem), static_cast<void*>(&x_memory));
  clSetKernelArg(kernel, 2, sizeof(cl_mem), static_cast<void*>(&y_memory));
  clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &items, nullptr, 0, nullptr, nullptr);
  clEnqueueReadBuffer(queue, y_memory, CL_TRUE, 0, sizeof y, y.data(), 0, nullptr, nullptr);
  std::printf("y = [%g, %g, %g, %g]\n", y[0], y[1], y[2], y[3]);
}
