// The workloads of more_kernels.hpp: the same functions of one item, called from a parallel loop.
#include "../more_items.hpp"
#include "slots.hpp"

namespace bench {
namespace {

void particles(float dt, std::span<Particle> state) {
#pragma omp parallel for firstprivate(dt, state)
  for (std::size_t i = 0; i < state.size(); ++i) state[i] = advanced(state[i], dt);
}

void blur(int width, int height, std::span<const std::uint8_t> in, std::span<std::uint8_t> out) {
#pragma omp parallel for firstprivate(width, height, in, out)
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) out[y * width + x] = blurred(x, y, width, height, in);
  }
}

void softmax(int columns, Floats in, std::span<float> out) {
  const int rows = static_cast<int>(in.size()) / columns;
#pragma omp parallel for firstprivate(columns, in, out)
  for (int row = 0; row < rows; ++row) softmax_row(row, columns, in, out);
}

void monte_carlo(std::uint32_t seed, int draws, std::span<int> hits) {
#pragma omp parallel for firstprivate(seed, draws, hits)
  for (std::size_t i = 0; i < hits.size(); ++i)
    hits[i] = circle_hits(static_cast<std::uint32_t>(i), seed, draws);
}

void haversine(double to_latitude, double to_longitude, std::span<const double> latitude,
               std::span<const double> longitude, std::span<double> distance) {
#pragma omp parallel for firstprivate(to_latitude, to_longitude, latitude, longitude, distance)
  for (std::size_t i = 0; i < distance.size(); ++i) {
    distance[i] = great_circle(latitude[i], longitude[i], to_latitude, to_longitude);
  }
}

void kmeans(Floats points, Floats centres, std::span<int> labels) {
#pragma omp parallel for firstprivate(points, centres, labels)
  for (std::size_t i = 0; i < labels.size(); ++i) labels[i] = nearest_centre(i, points, centres);
}

/// Each stretch between barriers is a loop over the items that have work in it.
void reduction(Floats values, std::span<float> sums) {
#pragma omp parallel for firstprivate(values, sums)
  for (std::size_t group = 0; group < sums.size(); ++group) {
    float partial[reduction_group];
    for (int item = 0; item < reduction_group; ++item) partial[item] = values[group * reduction_group + item];
    for (int step = reduction_group / 2; step > 0; step /= 2) {
      for (int item = 0; item < step; ++item) partial[item] += partial[item + step];
    }
    sums[group] = partial[0];
  }
}

}  // namespace

BENCH_EXPORT(particles)
BENCH_EXPORT(blur)
BENCH_EXPORT(softmax)
BENCH_EXPORT(monte_carlo)
BENCH_EXPORT(haversine)
BENCH_EXPORT(kmeans)
BENCH_EXPORT(reduction)

}  // namespace bench
