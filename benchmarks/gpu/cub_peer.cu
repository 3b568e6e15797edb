// CUB's reduction, scan and sort of 32-bit integers, as a shared library for algorithms.cpp. Each function
// returns when the device has finished, with an error's message or null.
#include <cstddef>
#include <cstdint>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

namespace {

std::uint32_t* input = nullptr;
std::uint32_t* output = nullptr;
int count = 0;
void* scratch = nullptr;
std::size_t scratch_bytes = 0;

const char* finished(cudaError_t status) {
  if (status == cudaSuccess) status = cudaDeviceSynchronize();
  return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}

/// The scratch memory is kept, so that only a first call allocates.
template <class Call>
cudaError_t with_scratch(const Call& call) {
  std::size_t bytes = 0;
  if (const cudaError_t status = call(nullptr, bytes)) return status;
  if (bytes > scratch_bytes) {
    cudaFree(scratch);
    if (const cudaError_t status = cudaMalloc(&scratch, scratch_bytes = bytes)) return status;
  }
  return call(scratch, bytes);
}

}  // namespace

extern "C" {

const char* peer_load(int device, const std::uint32_t* values, int size) {
  count = size;
  const std::size_t bytes = sizeof(std::uint32_t) * count;
  cudaError_t status = cudaSetDevice(device);
  if (status == cudaSuccess) status = cudaMalloc(&input, bytes);
  if (status == cudaSuccess) status = cudaMalloc(&output, bytes);
  if (status == cudaSuccess) status = cudaMemcpy(input, values, bytes, cudaMemcpyHostToDevice);
  return finished(status);
}

const char* peer_fetch(std::uint32_t* values, int size) {
  return finished(cudaMemcpy(values, output, sizeof(std::uint32_t) * size, cudaMemcpyDeviceToHost));
}

/// Brings the sum to the host, as kw::reduce does.
const char* peer_reduce() {
  const cudaError_t status = with_scratch([](void* memory, std::size_t& bytes) {
    return cub::DeviceReduce::Sum(memory, bytes, input, output, count);
  });
  std::uint32_t sum = 0;
  return status == cudaSuccess ? peer_fetch(&sum, 1) : finished(status);
}

const char* peer_scan() {
  return finished(with_scratch([](void* memory, std::size_t& bytes) {
    return cub::DeviceScan::InclusiveSum(memory, bytes, input, output, count);
  }));
}

const char* peer_sort() {
  return finished(with_scratch([](void* memory, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortKeys(memory, bytes, input, output, count);
  }));
}
}
