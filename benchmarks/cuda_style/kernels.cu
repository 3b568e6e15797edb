// The kernels of forms.hpp as CUDA's programmers write them. Index is int or unsigned.
#include "../formulas.hpp"

template <class Index>
__global__ void saxpy(Index n, float a, const float* x, float* y) {
  const Index i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

template <class Index>
__global__ void strided_saxpy(Index n, float a, const float* x, float* y) {
  for (Index i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) y[i] += a * x[i];
}

template <class Index>
__global__ void black_scholes(Index n, const float* spot, const float* strike, const float* years, float* price) {
  const Index i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  price[i] = bench::call_price(spot[i], strike[i], years[i]);
}

template <class Index>
__global__ void mandelbrot(Index size, int* counts) {
  const Index column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  if (column < size && row < size) counts[row * size + column] = bench::escape_time(column, row, size);
}

template <class Index>
__global__ void nbody(Index n, const float* x, const float* y, const float* z, const float* mass, float* acceleration) {
  const Index i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const float own_x = x[i], own_y = y[i], own_z = z[i];
  float ax = 0, ay = 0, az = 0;
  for (Index j = 0; j < n; ++j) {
    const float dx = x[j] - own_x, dy = y[j] - own_y, dz = z[j] - own_z;
    const float pull = bench::attraction(dx, dy, dz, mass[j]);
    ax += dx * pull;
    ay += dy * pull;
    az += dz * pull;
  }
  acceleration[i] = ax;
  acceleration[n + i] = ay;
  acceleration[2 * n + i] = az;
}

template <class Index>
__global__ void stencil(Index size, const float* in, float* out) {
  const Index column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  if (column >= size || row >= size) return;
  const Index i = row * size + column;
  if (column == 0 || row == 0 || column == size - 1 || row == size - 1) {
    out[i] = in[i];
  } else {
    out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - size] + in[i + size]);
  }
}

template <class Index>
__global__ void plain_matmul(Index size, const float* a, const float* b, float* c) {
  const Index column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  if (column < size && row < size) {
    float sum = 0;
    for (Index k = 0; k < size; ++k) sum += a[row * size + k] * b[k * size + column];
    c[row * size + column] = sum;
  }
}

#define TILE 16

template <class Index>
__global__ void matmul(Index size, const float* a, const float* b, float* c) {
  __shared__ float a_tile[TILE][TILE];
  __shared__ float b_tile[TILE][TILE];
  const Index x = threadIdx.x, y = threadIdx.y;
  const Index column = blockIdx.x * TILE + x, row = blockIdx.y * TILE + y;
  float sum = 0;
  for (Index start = 0; start < size; start += TILE) {
    a_tile[y][x] = a[row * size + start + x];
    b_tile[y][x] = b[(start + y) * size + column];
    __syncthreads();
#pragma unroll
    for (Index k = 0; k < TILE; ++k) sum += a_tile[y][k] * b_tile[k][x];
    __syncthreads();
  }
  c[row * size + column] = sum;
}

template <class Index>
__global__ void histogram(Index n, const unsigned char* bytes, unsigned* bins) {
  const Index i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(&bins[bytes[i]], 1);
}

template <class Index>
__global__ void reduction(const float* values, float* sums) {
  extern __shared__ float partial[];
  const Index own = threadIdx.x, i = blockIdx.x * blockDim.x + threadIdx.x;
  partial[own] = values[i];
  __syncthreads();
  for (Index step = blockDim.x / 2; step > 0; step >>= 1) {
    if (own < step) partial[own] += partial[own + step];
    __syncthreads();
  }
  if (own == 0) sums[blockIdx.x] = partial[0];
}

template <class Index>
__global__ void strided_reduction(Index n, const float* values, float* sums) {
  extern __shared__ float partial[];
  const Index own = threadIdx.x;
  float sum = 0;
  for (Index i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) sum += values[i];
  partial[own] = sum;
  __syncthreads();
  for (Index step = blockDim.x / 2; step > 0; step /= 2) {
    if (own < step) partial[own] += partial[own + step];
    __syncthreads();
  }
  if (own == 0) sums[blockIdx.x] = partial[0];
}

template <class Index>
__global__ void warp_sums(const float* values, float* sums) {
  const Index i = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = values[i];
  for (Index step = warpSize / 2; step > 0; step /= 2) sum += __shfl_xor_sync(0xffffffff, sum, step);
  if (threadIdx.x % warpSize == 0) sums[i / warpSize] = sum;
}
