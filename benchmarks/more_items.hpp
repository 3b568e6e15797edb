// One item's work in each further workload. Kernway's kernels and the OpenMP loops call these same functions.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <span>

namespace bench {

struct Vec3 {
  float x, y, z;
};

struct Particle {
  Vec3 position;
  Vec3 velocity;
  float mass;
  int bounces;
};

inline constexpr float gravity = 9.81f, drag = 0.05f, restitution = 0.8f;

/// A step under gravity and quadratic drag, with a bounce on the ground.
inline Particle advanced(Particle p, float dt) {
  Vec3& v = p.velocity;
  const float slowing = 1 - drag * std::sqrt(v.x * v.x + v.y * v.y + v.z * v.z) / p.mass * dt;
  v = {v.x * slowing, v.y * slowing - gravity * dt, v.z * slowing};
  p.position = {p.position.x + v.x * dt, p.position.y + v.y * dt, p.position.z + v.z * dt};
  if (p.position.y < 0) {
    p.position.y = -p.position.y;
    v.y = -v.y * restitution;
    ++p.bounces;
  }
  return p;
}

/// A 5 x 5 binomial filter.
inline std::uint8_t blurred(int x, int y, int width, int height, std::span<const std::uint8_t> image) {
  constexpr int weights[] = {1, 4, 6, 4, 1};
  int sum = 0;
  for (int dy = -2; dy <= 2; ++dy) {
    for (int dx = -2; dx <= 2; ++dx) {
      const int row = std::clamp(y + dy, 0, height - 1), column = std::clamp(x + dx, 0, width - 1);
      sum += weights[dy + 2] * weights[dx + 2] * image[row * width + column];
    }
  }
  return static_cast<std::uint8_t>((sum + 128) / 256);
}

inline void softmax_row(int row, int columns, std::span<const float> in, std::span<float> out) {
  const int start = row * columns;
  float largest = in[start];
  for (int j = 1; j < columns; ++j) largest = std::max(largest, in[start + j]);
  float sum = 0;
  for (int j = 0; j < columns; ++j) {
    out[start + j] = std::exp(in[start + j] - largest);
    sum += out[start + j];
  }
  for (int j = 0; j < columns; ++j) out[start + j] /= sum;
}

/// Philox4x32-10, from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3".
inline std::array<std::uint32_t, 4> philox(std::array<std::uint32_t, 4> counter,
                                           std::array<std::uint32_t, 2> key) {
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t first = std::uint64_t{0xD2511F53} * counter[0];
    const std::uint64_t second = std::uint64_t{0xCD9E8D57} * counter[2];
    counter = {
        static_cast<std::uint32_t>(second >> 32) ^ counter[1] ^ key[0], static_cast<std::uint32_t>(second),
        static_cast<std::uint32_t>(first >> 32) ^ counter[3] ^ key[1], static_cast<std::uint32_t>(first)};
    key = {key[0] + 0x9E3779B9, key[1] + 0xBB67AE85};
  }
  return counter;
}

/// How many of twice `draws` random points of the unit square lie in the unit circle.
inline int circle_hits(std::uint32_t item, std::uint32_t seed, int draws) {
  const auto unit = [](std::uint32_t bits) { return static_cast<float>(bits >> 8) * 0x1p-24f; };
  int hits = 0;
  for (int draw = 0; draw < draws; ++draw) {
    const auto bits = philox({item, static_cast<std::uint32_t>(draw), 0, 0}, {seed, 0});
    for (int k = 0; k < 4; k += 2) {
      const float x = unit(bits[k]), y = unit(bits[k + 1]);
      if (x * x + y * y < 1) ++hits;
    }
  }
  return hits;
}

inline constexpr double earth_radius = 6371;

/// Kilometres between two places given in degrees, by the haversine formula.
inline double great_circle(double latitude, double longitude, double to_latitude, double to_longitude) {
  constexpr double radians = std::numbers::pi / 180;
  const double north = std::sin((to_latitude - latitude) * radians / 2);
  const double east = std::sin((to_longitude - longitude) * radians / 2);
  const double haversine =
      north * north + std::cos(latitude * radians) * std::cos(to_latitude * radians) * east * east;
  return 2 * earth_radius * std::asin(std::sqrt(std::min(haversine, 1.0)));
}

inline constexpr int features = 4;

/// The assignment step of k-means. Points and centres are rows of `features` numbers.
inline int nearest_centre(std::size_t point, std::span<const float> points, std::span<const float> centres) {
  int nearest = 0;
  float least = INFINITY;
  for (std::size_t centre = 0; centre < centres.size() / features; ++centre) {
    float distance = 0;
    for (int k = 0; k < features; ++k) {
      const float difference = points[point * features + k] - centres[centre * features + k];
      distance += difference * difference;
    }
    if (distance < least) {
      least = distance;
      nearest = static_cast<int>(centre);
    }
  }
  return nearest;
}

inline constexpr int reduction_group = 256;

}  // namespace bench
