// Arithmetic that Kernway's kernels and the peers share, so that both time the same work.
#pragma once

#include <cmath>
#include <cstddef>

#ifdef __CUDACC__
#define BENCH_FORMULA __device__ inline
#else
#define BENCH_FORMULA inline
#endif

namespace bench {

inline constexpr float interest_rate = 0.02f;
inline constexpr float volatility = 0.3f;
inline constexpr int max_iterations = 256;
inline constexpr float softening = 0.01f;
inline constexpr std::size_t bin_count = 256;

/// Formula 26.2.17 of Abramowitz and Stegun.
BENCH_FORMULA float normal_cdf(float d) {
  const float k = 1 / (1 + 0.2316419f * std::abs(d));
  const float series =
      k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
  const float tail = 0.39894228f * std::exp(-0.5f * d * d) * series;
  return d > 0 ? 1 - tail : tail;
}

BENCH_FORMULA float call_price(float spot, float strike, float years) {
  const float spread = volatility * std::sqrt(years);
  const float d1 =
      (std::log(spot / strike) + (interest_rate + 0.5f * volatility * volatility) * years) / spread;
  return spot * normal_cdf(d1) - strike * std::exp(-interest_rate * years) * normal_cdf(d1 - spread);
}

/// The picture spans -2 to 1 across and -1.5 to 1.5 down.
BENCH_FORMULA int escape_time(int column, int row, int size) {
  const float step = 3.0f / static_cast<float>(size);
  const float real = -2.0f + static_cast<float>(column) * step;
  const float imaginary = -1.5f + static_cast<float>(row) * step;
  float x = 0, y = 0;
  int iteration = 0;
  for (; iteration < max_iterations && x * x + y * y <= 4; ++iteration) {
    const float next_x = x * x - y * y + real;
    y = 2 * x * y + imaginary;
    x = next_x;
  }
  return iteration;
}

/// The acceleration towards a mass at (dx, dy, dz), per unit of that distance.
BENCH_FORMULA float attraction(float dx, float dy, float dz, float mass) {
  const float inverse = 1 / std::sqrt(dx * dx + dy * dy + dz * dz + softening);
  return mass * inverse * inverse * inverse;
}

}  // namespace bench
