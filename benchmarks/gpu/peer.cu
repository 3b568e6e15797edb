// The workloads as a CUDA programmer would write them: the algorithms of ../kernels.hpp, with 32-bit indices
// and no aliasing. Each takes that kernel's arguments, and then the number of items along x.
#include "formulas.hpp"

using namespace bench;
using std::size_t;

#define IN(type, name) const type* __restrict__ name
#define OUT(type, name) type* __restrict__ name

extern "C" __global__ void saxpy(float a, IN(float, x), OUT(float, y), int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) y[i] += a * x[i];
}

extern "C" __global__ void black_scholes(IN(float, spot), IN(float, strike), IN(float, years),
                                         OUT(float, price), int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) price[i] = call_price(spot[i], strike[i], years[i]);
}

extern "C" __global__ void mandelbrot(int size, OUT(int, counts), int /*count*/) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  if (column < size && row < size) counts[row * size + column] = escape_time(column, row, size);
}

extern "C" __global__ void nbody(IN(float, x), IN(float, y), IN(float, z), IN(float, mass),
                                 OUT(float, acceleration), int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const float own_x = x[i], own_y = y[i], own_z = z[i];
  float ax = 0, ay = 0, az = 0;
  for (int j = 0; j < count; ++j) {
    const float dx = x[j] - own_x, dy = y[j] - own_y, dz = z[j] - own_z;
    const float pull = attraction(dx, dy, dz, mass[j]);
    ax += dx * pull;
    ay += dy * pull;
    az += dz * pull;
  }
  acceleration[i] = ax;
  acceleration[count + i] = ay;
  acceleration[2 * count + i] = az;
}

extern "C" __global__ void stencil(size_t /*size*/, IN(float, in), OUT(float, out), int size) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  if (column >= size || row >= size) return;
  const int i = row * size + column;
  if (column == 0 || row == 0 || column == size - 1 || row == size - 1) {
    out[i] = in[i];
  } else {
    out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - size] + in[i + size]);
  }
}

extern "C" __global__ void matmul(size_t /*size*/, IN(float, a), IN(float, b), OUT(float, c), int size) {
  constexpr int tile = 16;
  __shared__ float a_tile[tile][tile];
  __shared__ float b_tile[tile][tile];
  const int x = threadIdx.x, y = threadIdx.y;
  const int column = blockIdx.x * tile + x, row = blockIdx.y * tile + y;
  float sum = 0;
  for (int start = 0; start < size; start += tile) {
    a_tile[y][x] = a[row * size + start + x];
    b_tile[y][x] = b[(start + y) * size + column];
    __syncthreads();
    for (int k = 0; k < tile; ++k) sum += a_tile[y][k] * b_tile[k][x];
    __syncthreads();
  }
  c[row * size + column] = sum;
}

extern "C" __global__ void histogram(IN(unsigned char, bytes), OUT(unsigned, bins), int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) atomicAdd(&bins[bytes[i]], 1U);
}

extern "C" __global__ void histogram_shared(IN(unsigned char, bytes), OUT(unsigned, bins), int /*count*/) {
  constexpr int bins_in_all = bin_count, bytes_per_thread = 64;
  __shared__ unsigned own_bins[bins_in_all];
  const int thread = threadIdx.x, block = blockIdx.x * bins_in_all * bytes_per_thread;
  own_bins[thread] = 0;
  __syncthreads();
  for (int k = 0; k < bytes_per_thread; ++k)
    atomicAdd(&own_bins[bytes[block + k * bins_in_all + thread]], 1U);
  __syncthreads();
  atomicAdd(&bins[thread], own_bins[thread]);
}

extern "C" __global__ void csr(IN(int, row_starts), IN(int, columns), IN(float, values), IN(float, x),
                               OUT(float, y), int rows) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0;
  for (int k = row_starts[row]; k < row_starts[row + 1]; ++k) sum += values[k] * x[columns[k]];
  y[row] = sum;
}
