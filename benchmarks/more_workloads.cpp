// The data for more_kernels.hpp and probe_kernels.hpp, and the results that serial code expects of it.
#include <numeric>

#include "contest.hpp"
#include "more_items.hpp"

namespace bench {
namespace {

struct ParticleStep {
  std::size_t count;
  float dt;
  std::vector<Particle> before;

  void reset(std::span<Particle> state) const { std::ranges::copy(before, state.begin()); }

  void check(std::span<const Particle> state) const {
    for (std::size_t i = 0; i < count; ++i) {
      if (!follows(before[i], state[i])) throw std::runtime_error(fmt::format("particle {} is wrong", i));
    }
  }

  [[nodiscard]] bool follows(const Particle& old, const Particle& now) const {
    const auto near = [](double one, double other) { return std::abs(one - other) < 1e-5; };
    const auto [x, y, z] = old.velocity;
    const double kept = 1 - drag * std::hypot(double{x}, double{y}, double{z}) / old.mass * dt;
    const double rise = y * kept - double{gravity} * dt, height = old.position.y + rise * dt;
    // At the very ground, rounding decides.
    const bool bounced = near(height, 0) ? now.bounces != old.bounces : height < 0;
    return near(now.velocity.x, x * kept) && near(now.velocity.z, z * kept) &&
           near(now.velocity.y, bounced ? -rise * restitution : rise) &&
           near(now.position.x, old.position.x + x * kept * dt) && near(now.position.y, std::abs(height)) &&
           near(now.position.z, old.position.z + z * kept * dt) && now.mass == old.mass &&
           now.bounces == old.bounces + (bounced ? 1 : 0);
  }
};

Contest particles(double scale) {
  const std::size_t count = scaled(2 * mebi, scale);
  constexpr float dt = 0.01f;
  const std::vector place = uniform_floats(3 * count, 0, 1, 1), speed = uniform_floats(3 * count, -10, 10, 2),
                    mass = uniform_floats(count, 1, 2, 3);
  std::vector<Particle> state(count);
  for (std::size_t i = 0, k = 0; i < count; ++i, k += 3) {
    state[i] = {{place[k], place[k + 1], place[k + 2]}, {speed[k], speed[k + 1], speed[k + 2]}, mass[i], 0};
  }
  Contest made = contest_judged_by<Particle>({.items = count}, ParticleStep{count, dt, std::move(state)}, dt);
  made.reads_output = true;
  return made;
}

Contest blur(double scale) {
  const std::size_t height = scaled(2048, std::sqrt(scale)), width = 2 * height, count = width * height;
  const std::vector image = random_bytes(count);
  // One axis at a time.
  const auto binomial = [](std::size_t at, std::size_t size, const auto& value) {
    const auto below = [&](std::size_t by) { return value(at - std::min(at, by)); };
    const auto above = [&](std::size_t by) { return value(std::min(at + by, size - 1)); };
    return below(2) + 4 * below(1) + 6 * value(at) + 4 * above(1) + above(2);
  };
  const auto expected = [&](std::size_t i) {
    const int sum = binomial(i / width, height, [&](std::size_t row) {
      return binomial(i % width, width, [&](std::size_t column) { return image[row * width + column]; });
    });
    return std::floor(sum / 256.0 + 0.5);
  };
  return contest<std::uint8_t>({.items = {width, height}}, {count, 0, tabulated(count, expected)},
                               static_cast<int>(width), static_cast<int>(height), image);
}

Contest softmax(double scale) {
  constexpr int columns = 256;
  const std::size_t rows = scaled(16384, scale);
  const std::vector in = uniform_floats(rows * columns, -8, 8, 1);
  std::vector<double> sums(rows);
  for (std::size_t i = 0; i < in.size(); ++i) sums[i / columns] += std::exp(double{in[i]});
  const auto expected = [&](std::size_t i) { return std::exp(double{in[i]}) / sums[i / columns]; };
  return contest<float>({.items = rows}, {in.size(), unwritten, tabulated(in.size(), expected), 1e-5, 0, 0},
                        columns, in);
}

Contest monte_carlo(double scale) {
  constexpr std::uint32_t seed = 7;
  constexpr int draws = 32;
  const std::size_t count = scaled(mebi / 4, scale);
  const auto expected = [](std::size_t item) {
    const auto is_inside = [](std::uint64_t x, std::uint64_t y) {
      return (x >> 8) * (x >> 8) + (y >> 8) * (y >> 8) < std::uint64_t{1} << 48 ? 1 : 0;
    };
    int hits = 0;
    for (std::uint32_t draw = 0; draw < draws; ++draw) {
      const auto [x, y, next_x, next_y] = philox({static_cast<std::uint32_t>(item), draw, 0, 0}, {seed, 0});
      hits += is_inside(x, y) + is_inside(next_x, next_y);
    }
    return hits;
  };
  // Rounding moves a point in ten million across the circle.
  return contest<int>({.items = count}, {count, -1, tabulated(count, expected), 0, 1 + count / 20'000}, seed,
                      draws);
}

Contest haversine(double scale) {
  constexpr double to_latitude = 48.86, to_longitude = 2.35;
  const std::size_t count = scaled(2 * mebi, scale);
  const std::vector latitude = uniform_values(count, -90.0, 90.0, 1),
                    longitude = uniform_values(count, -180.0, 180.0, 2);
  // The angle between the two places' unit vectors.
  const auto expected = [&](std::size_t i) {
    constexpr double radians = std::numbers::pi / 180;
    const double from = latitude[i] * radians, to = to_latitude * radians;
    const double turn = (to_longitude - longitude[i]) * radians;
    const double across =
        std::hypot(std::cos(to) * std::sin(turn),
                   std::cos(from) * std::sin(to) - std::sin(from) * std::cos(to) * std::cos(turn));
    return earth_radius *
           std::atan2(across, std::sin(from) * std::sin(to) + std::cos(from) * std::cos(to) * std::cos(turn));
  };
  return contest<double>({.items = count}, {count, unwritten, tabulated(count, expected), 1e-10}, to_latitude,
                         to_longitude, latitude, longitude);
}

Contest kmeans(double scale) {
  constexpr std::size_t centre_count = 32;
  const std::size_t count = scaled(mebi, scale);
  const std::vector points = uniform_floats(count * features, 0, 1, 1),
                    centres = uniform_floats(centre_count * features, 0, 1, 2);
  const auto expected = [&](std::size_t point) {
    std::array<double, centre_count> squares{};
    for (std::size_t k = 0; k < centres.size(); ++k) {
      squares[k / features] += std::pow(double{points[point * features + k % features]} - centres[k], 2);
    }
    return static_cast<double>(std::ranges::min_element(squares) - squares.begin());
  };
  // Rounding decides for a point that is halfway between two centres.
  return contest<int>({.items = count}, {count, -1, tabulated(count, expected), 0, 1 + count / 100'000},
                      points, centres);
}

Contest reduction(double scale) {
  const std::size_t groups = scaled(16 * mebi / reduction_group, scale);
  const std::vector values = uniform_floats(groups * reduction_group, 0, 1, 1);
  const auto expected = [&](std::size_t group) {
    const std::span own = std::span(values).subspan(group * reduction_group, reduction_group);
    return std::accumulate(own.begin(), own.end(), 0.0);
  };
  return contest<float>({.items = values.size(), .group = reduction_group},
                        {groups, unwritten, tabulated(groups, expected), 1e-5}, values);
}

/// In integers, since billions of bytes are checked.
struct Marks {
  std::size_t count;

  static std::uint8_t mark_of(std::size_t i) { return static_cast<std::uint8_t>(i + (i >> 28)); }
  static void reset(std::span<std::uint8_t> marks) { std::ranges::fill(marks, 0); }
  static void check(std::span<const std::uint8_t> marks) {
    std::uint8_t differences = 0;
    for (std::size_t i = 0; i < marks.size(); ++i) differences |= marks[i] ^ mark_of(i);
    if (differences != 0) throw std::runtime_error("an item left a wrong mark");
  }
};

Contest mark(double scale) {
  const std::size_t count = scaled(256 * mebi, scale);
  return contest_judged_by<std::uint8_t>({.items = count}, Marks{count});
}

}  // namespace

std::span<const Workload> more_workloads() {
  static constexpr Workload workloads[] = {
      {"particles", "particles", "2 Mi structs of 32 bytes", particles},
      {"blur", "blur", "5 x 5, 4096 x 2048 bytes", blur},
      {"softmax", "softmax", "16384 rows of 256", softmax},
      {"monte-carlo", "monte_carlo", "8 Mi Philox draws", monte_carlo},
      {"haversine", "haversine", "2 Mi places, doubles", haversine},
      {"kmeans", "kmeans", "1 Mi points, 32 centres", kmeans},
      {"reduction", "reduction", "16 Mi floats, groups of 256", reduction},
  };
  return workloads;
}

std::span<const Workload> probe_workloads() {
  static constexpr Workload workloads[] = {{"mark", "mark", "256 Mi bytes", mark}};
  return workloads;
}

}  // namespace bench
