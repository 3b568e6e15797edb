// Hand-written loops beside the algorithms and queries.
#include <cstddef>
#include <cstdint>

namespace {

template <class Sum, class T>
Sum filter_map_sum(const T* values, std::size_t count, T least) {
  Sum sum = 0;
#pragma omp parallel for simd reduction(+ : sum) firstprivate(values, least)
  for (std::size_t i = 0; i < count; ++i) sum += values[i] > least ? (3 * values[i]) + 1 : 0;
  return sum;
}

}  // namespace

extern "C" {

void filter_map_sum_int32(const std::int32_t* values, std::size_t count, int least, std::int64_t* sum) {
  *sum = filter_map_sum<std::int64_t>(values, count, least);
}

void filter_map_sum_float32(const float* values, std::size_t count, int least, double* sum) {
  *sum = filter_map_sum<double>(values, count, static_cast<float>(least));
}

std::uint32_t read_words(const std::uint32_t* words, std::size_t count) {
  std::uint32_t bits = 0;
#pragma omp parallel for simd reduction(| : bits) firstprivate(words)
  for (std::size_t i = 0; i < count; ++i) bits |= words[i];
  return bits;
}

void copy_words(const std::uint32_t* from, std::uint32_t* to, std::size_t count) {
#pragma omp parallel for simd firstprivate(from, to)
  for (std::size_t i = 0; i < count; ++i) to[i] = from[i];
}
}
