// The workloads of ../kernels.hpp for PoCL, with the formulas of ../formulas.hpp.
#define IN(type, name) global const type* restrict name
#define OUT(type, name) global type* restrict name

kernel void saxpy(float a, IN(float, x), OUT(float, y)) {
  const size_t i = get_global_id(0);
  y[i] += a * x[i];
}

// PoCL does not vectorise its math functions across items, so an item takes 16 options.
float16 normal_cdf(float16 d) {
  const float16 k = 1 / (1 + 0.2316419f * fabs(d));
  const float16 series =
      k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
  const float16 tail = 0.39894228f * exp(-0.5f * d * d) * series;
  return d > 0 ? 1 - tail : tail;
}

kernel void black_scholes(IN(float16, spot), IN(float16, strike), IN(float16, years), OUT(float16, price)) {
  const size_t i = get_global_id(0);
  const float rate = 0.02f, volatility = 0.3f;
  const float16 spread = volatility * sqrt(years[i]);
  const float16 d1 = (log(spot[i] / strike[i]) + (rate + 0.5f * volatility * volatility) * years[i]) / spread;
  price[i] = spot[i] * normal_cdf(d1) - strike[i] * exp(-rate * years[i]) * normal_cdf(d1 - spread);
}

kernel void mandelbrot(int size, OUT(int, counts)) {
  const int column = get_global_id(0), row = get_global_id(1);
  const float step = 3.0f / size, real = -2.0f + column * step, imaginary = -1.5f + row * step;
  float x = 0, y = 0;
  int iteration = 0;
  for (; iteration < 256 && x * x + y * y <= 4; ++iteration) {
    const float next_x = x * x - y * y + real;
    y = 2 * x * y + imaginary;
    x = next_x;
  }
  counts[row * size + column] = iteration;
}

kernel void nbody(IN(float, x), IN(float, y), IN(float, z), IN(float, mass), OUT(float, acceleration)) {
  const size_t i = get_global_id(0), count = get_global_size(0);
  const float own_x = x[i], own_y = y[i], own_z = z[i];
  float ax = 0, ay = 0, az = 0;
  for (size_t j = 0; j < count; ++j) {
    const float dx = x[j] - own_x, dy = y[j] - own_y, dz = z[j] - own_z;
    const float inverse = 1 / sqrt(dx * dx + dy * dy + dz * dz + 0.01f);
    const float pull = mass[j] * inverse * inverse * inverse;
    ax += dx * pull;
    ay += dy * pull;
    az += dz * pull;
  }
  acceleration[i] = ax;
  acceleration[count + i] = ay;
  acceleration[2 * count + i] = az;
}

// An item for each row, with the border peeled off.
kernel void stencil(ulong size, IN(float, in), OUT(float, out)) {
  const size_t row = get_global_id(0), first = row * size, last = first + size - 1;
  if (row == 0 || row == size - 1) {
    for (size_t i = first; i <= last; ++i) out[i] = in[i];
    return;
  }
  out[first] = in[first];
  for (size_t i = first + 1; i < last; ++i)
    out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - size] + in[i + size]);
  out[last] = in[last];
}

// An item for each row. Tiles with barriers are many times slower on PoCL.
kernel void matmul(ulong size, IN(float, a), IN(float, b), OUT(float, c)) {
  const size_t i = get_global_id(0);
  for (size_t j = 0; j < size; ++j) c[i * size + j] = 0;
  for (size_t k = 0; k < size; ++k) {
    const float factor = a[i * size + k];
    for (size_t j = 0; j < size; ++j) c[i * size + j] += factor * b[k * size + j];
  }
}

// An item for each block of HISTOGRAM_BLOCK bytes.
kernel void histogram(IN(uchar, bytes), OUT(uint, bins)) {
  uint own_bins[256] = {0};
  bytes += get_global_id(0) * HISTOGRAM_BLOCK;
  for (size_t i = 0; i < HISTOGRAM_BLOCK; ++i) ++own_bins[bytes[i]];
  for (int bin = 0; bin < 256; ++bin) atomic_add(&bins[bin], own_bins[bin]);
}

kernel void csr(IN(int, row_starts), IN(int, columns), IN(float, values), IN(float, x), OUT(float, y)) {
  const size_t row = get_global_id(0);
  float sum = 0;
  for (int k = row_starts[row]; k < row_starts[row + 1]; ++k) sum += values[k] * x[columns[k]];
  y[row] = sum;
}
