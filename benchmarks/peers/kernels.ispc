// The workloads of ../kernels.hpp in ISPC, with the formulas of ../formulas.hpp. slots.hpp tells how they are called.

struct Slot {
  void* data;
  int64 count;
};

#define NUMBER(type, name, index) const uniform type name = *((uniform type * uniform) slots[index].data)
#define BUFFER(type, name, index) uniform type* uniform name = (uniform type * uniform) slots[index].data
#define COUNT(index) ((uniform int)slots[index].count)

// A workload's work is cut into `tasks` even parts of whole vectors, and the body runs for each.
#define WORKLOAD(name, tasks)                                  \
  task void name(const uniform Slot slots[]);                  \
  export void run_##name(const uniform Slot slots[]) {         \
    launch[tasks] name(slots);                                 \
  }                                                            \
  task void name(const uniform Slot slots[])
#define PART(count)                                                                    \
  const uniform int step = ((count) + 16 * taskCount - 1) / (16 * taskCount) * 16;     \
  const uniform int first = min((uniform int)taskIndex * step, (count));               \
  const uniform int last = min(first + step, (count))

WORKLOAD(saxpy, 16 * THREADS) {
  NUMBER(float, a, 0);
  BUFFER(float, x, 1);
  BUFFER(float, y, 2);
  PART(COUNT(2));
  foreach (i = first ... last) y[i] += a * x[i];
}

static inline float normal_cdf(float d) {
  const float k = 1 / (1 + 0.2316419f * abs(d));
  const float series =
      k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
  const float tail = 0.39894228f * exp(-0.5f * d * d) * series;
  return d > 0 ? 1 - tail : tail;
}

WORKLOAD(black_scholes, 32 * THREADS) {
  BUFFER(float, spot, 0);
  BUFFER(float, strike, 1);
  BUFFER(float, years, 2);
  BUFFER(float, price, 3);
  const uniform float rate = 0.02f, volatility = 0.3f;
  PART(COUNT(3));
  foreach (i = first ... last) {
    const float spread = volatility * sqrt(years[i]);
    const float d1 = (log(spot[i] / strike[i]) + (rate + 0.5f * volatility * volatility) * years[i]) / spread;
    price[i] = spot[i] * normal_cdf(d1) - strike[i] * exp(-rate * years[i]) * normal_cdf(d1 - spread);
  }
}

WORKLOAD(mandelbrot, *((uniform int* uniform)slots[0].data)) {
  NUMBER(int, size, 0);
  BUFFER(int, counts, 1);
  const uniform int row = taskIndex;
  const uniform float step = 3.0f / size;
  const uniform float imaginary = -1.5f + row * step;
  foreach (column = 0 ... size) {
    const float real = -2.0f + column * step;
    float x = 0, y = 0;
    int iteration = 0;
    for (; iteration < 256; ++iteration) {
      if (x * x + y * y > 4) break;
      // Lanes that have left need not keep their values, which saves the blends.
      unmasked {
        const float next_x = x * x - y * y + real;
        y = 2 * x * y + imaginary;
        x = next_x;
      }
    }
    counts[row * size + column] = iteration;
  }
}

WORKLOAD(nbody, 32 * THREADS) {
  BUFFER(float, x, 0);
  BUFFER(float, y, 1);
  BUFFER(float, z, 2);
  BUFFER(float, mass, 3);
  BUFFER(float, acceleration, 4);
  const uniform int count = COUNT(3);
  PART(count);
  foreach (i = first ... last) {
    const float own_x = x[i], own_y = y[i], own_z = z[i];
    float ax = 0, ay = 0, az = 0;
    for (uniform int j = 0; j < count; ++j) {
      const float dx = x[j] - own_x, dy = y[j] - own_y, dz = z[j] - own_z;
      const float inverse = rsqrt(dx * dx + dy * dy + dz * dz + 0.01f);
      const float pull = mass[j] * inverse * inverse * inverse;
      ax += dx * pull;
      ay += dy * pull;
      az += dz * pull;
    }
    acceleration[i] = ax;
    acceleration[count + i] = ay;
    acceleration[2 * count + i] = az;
  }
}

WORKLOAD(stencil, 16 * THREADS) {
  NUMBER(int64, side, 0);
  BUFFER(float, old, 1);
  BUFFER(float, out, 2);
  const uniform int size = side;
  PART(size);
  for (uniform int row = first; row < last; ++row) {
    const uniform int start = row * size;
    const uniform int end = start + size - 1;
    if (row == 0 || row == size - 1) {
      foreach (i = start ... end + 1) out[i] = old[i];
      continue;
    }
    out[start] = old[start];
    foreach (i = start + 1 ... end) out[i] = 0.2f * (old[i] + old[i - 1] + old[i + 1] + old[i - size] + old[i + size]);
    out[end] = old[end];
  }
}

WORKLOAD(matmul, 32 * THREADS) {
  NUMBER(int64, side, 0);
  BUFFER(float, a, 1);
  BUFFER(float, b, 2);
  BUFFER(float, c, 3);
  const uniform int size = side;
  PART(size);
  for (uniform int i = first; i < last; ++i) {
    uniform float* uniform row = c + i * size;
    foreach (j = 0 ... size) row[j] = 0;
    for (uniform int k = 0; k < size; ++k) {
      const uniform float factor = a[i * size + k];
      const uniform float* uniform other = b + k * size;
      foreach (j = 0 ... size) row[j] += factor * other[j];
    }
  }
}

WORKLOAD(histogram, 16 * THREADS) {
  BUFFER(uint8, bytes, 0);
  BUFFER(uint32, bins, 1);
  uniform uint32 own_bins[256];
  foreach (bin = 0 ... 256) own_bins[bin] = 0;
  PART(COUNT(0));
  for (uniform int i = first; i < last; ++i) ++own_bins[bytes[i]];
  for (uniform int bin = 0; bin < 256; ++bin) atomic_add_global(&bins[bin], own_bins[bin]);
}

// Scalar code, since a lane for each row, or for each entry of a row, is slower.
WORKLOAD(csr, 128 * THREADS) {
  BUFFER(int, row_starts, 0);
  BUFFER(int, columns, 1);
  BUFFER(float, values, 2);
  BUFFER(float, x, 3);
  BUFFER(float, y, 4);
  PART(COUNT(4));
  for (uniform int row = first; row < last; ++row) {
    uniform float sum = 0;
    for (uniform int k = row_starts[row]; k < row_starts[row + 1]; ++k) sum += values[k] * x[columns[k]];
    y[row] = sum;
  }
}
