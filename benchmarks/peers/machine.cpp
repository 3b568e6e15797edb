// Loops that find the limits of the machine and of OpenMP.
#include <cstddef>

namespace {

#if defined(__AVX512F__)
constexpr std::size_t lanes = 16;
#elif defined(__AVX__)
constexpr std::size_t lanes = 8;
#else
constexpr std::size_t lanes = 4;
#endif
using Vector [[gnu::vector_size(lanes * sizeof(float))]] = float;

// Enough to cover the latency of two units, and few enough for 16 registers.
constexpr int chains = 12;

}  // namespace

/// Reads and writes each of `count` floats, and returns the bytes moved. A write to a line that has just been
/// read costs no further read, so no mix of accesses moves more.
extern "C" double update_memory(float* values, std::size_t count) {
#pragma omp parallel for simd firstprivate(values)
  for (std::size_t i = 0; i < count; ++i) values[i] += 1;
  return 2.0 * sizeof(float) * static_cast<double>(count);
}

/// Returns the number of operations, of which a fused multiplication and addition is two.
extern "C" double multiply_and_add(int steps) {
  double operations = 0;
#pragma omp parallel reduction(+ : operations)
  {
    const volatile float unknown = 0.5f;
    const Vector factor = Vector{} + unknown;
    Vector sums[chains];
    for (Vector& sum : sums) sum = Vector{} + unknown;
    for (int step = 0; step < steps; ++step) {
#pragma GCC unroll 12
      for (Vector& sum : sums) sum = sum * factor + factor;
    }
    [[maybe_unused]] volatile Vector kept;
    for (const Vector& sum : sums) kept = sum;
    operations += 2.0 * lanes * chains * steps;
  }
  return operations;
}

extern "C" void empty_regions(int count) {
  for (int i = 0; i < count; ++i) {
#pragma omp parallel
    asm volatile("");  // A region with no body at all is compiled away.
  }
}
