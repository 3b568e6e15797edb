// The kernels of the tests of arrays, calls and waits.
#include <cstdint>
#include <span>

#include <kernway/kernel.hpp>

enum class Mode : std::int8_t { off = -1, slow, fast = 7 };

struct Particle {
  std::uint8_t kind;
  double mass;
  float place[3];
};

struct alignas(16) Quad {
  float x, y, z, w;
};

struct Pair {
  float first, second;
};

struct Settings {
  Mode mode;
  Pair pair;
  char name[4];
  bool is_on;
};

KW_KERNEL void saxpy(float a, std::span<const float> x, std::span<float> y) {
  const std::size_t i = kw::global_id();
  y[i] += a * x[i];
}

KW_KERNEL void add_to_both(std::span<int> one, std::span<int> other) {
  const std::size_t i = kw::global_id();
  one[i] += 1;
  other[i] += 10;
}

KW_KERNEL void count_bytes(std::span<const std::uint8_t> bytes, std::span<int> words) {
  words[0] = static_cast<int>(bytes.size());
  words[1] = bytes[3];
}

KW_KERNEL void bump_bytes(std::span<std::uint8_t> bytes) { bytes[kw::global_id()] += 1; }

KW_KERNEL void only_look(std::span<float> x, std::span<float> y) { y[0] = x[0]; }

KW_KERNEL void move(std::span<Particle> particles) {
  Particle& particle = particles[kw::global_id()];
  particle.place[2] += static_cast<float>(particle.mass * particle.kind);
}

KW_KERNEL void sum_quads(std::span<Quad> quads) {
  Quad& quad = quads[kw::global_id()];
  quad.w = quad.x + quad.y + quad.z;
}

KW_KERNEL void swap_pairs(std::span<Pair> pairs) {
  Pair& pair = pairs[kw::global_id()];
  pair = {pair.second, pair.first};
}

KW_KERNEL void widen(std::span<const kw::half> halves, std::span<const kw::bfloat16> brains,
                     std::span<const bool> flags, std::span<float> sums) {
  const std::size_t i = kw::global_id();
  sums[i] = flags[i] ? static_cast<float>(halves[i]) + static_cast<float>(brains[i]) : -1;
}

KW_KERNEL void numbers(std::int8_t small, std::uint64_t large, bool flag, kw::half half, Mode mode,
                       std::span<double> out) {
  out[0] = small;
  out[1] = static_cast<double>(large);
  out[2] = flag;
  out[3] = static_cast<float>(half);
  out[4] = static_cast<int>(mode);
}

KW_KERNEL void keep(Settings settings, std::span<Settings> out) { out[0] = settings; }

KW_KERNEL void is_null(const float* pointer, int items, std::span<int> out) {
  out[0] = pointer == nullptr ? items : 0;
}

KW_KERNEL void places(std::span<int> out) {
  out[kw::global_id(1) * kw::global_size(0) + kw::global_id(0)] =
      static_cast<int>(kw::local_id(0) + 10 * kw::local_id(1));
}

/// flags[1] tells that it runs, and it ends when flags[0] is set.
KW_KERNEL void spin(std::span<int> flags) {
  volatile int* seen = flags.data();
  seen[1] = 1;
  while (seen[0] == 0) {
  }
}

/// The arguments of these four decide whether they take a moment or years.
KW_KERNEL void count_up(std::span<int> flags, std::int64_t steps) {
  volatile int* seen = flags.data();
  for (std::int64_t i = 0; i < steps; ++i) seen[1] = 1;
}

KW_KERNEL void count_down_twice(std::span<int> flags, int side) {
  volatile int* seen = flags.data();
  for (int i = side; i > 0; i += -1)
    for (int j = -side; j < side / 2; ++j) seen[1] = 1;
}

/// Endless if the step is 0, or takes the counter over the limit and round to the start.
KW_KERNEL void count_by(std::span<int> flags, unsigned first, unsigned last, unsigned step) {
  volatile int* seen = flags.data();
  for (unsigned i = first; i <= last; i += step) seen[1] = 1;
}

KW_KERNEL void count_cubes(std::span<int> flags, std::span<const std::uint8_t> side) {
  volatile int* seen = flags.data();
  for (std::size_t i = 0; i < side.size() * side.size(); ++i)
    for (std::size_t j = 0; j < side.size(); ++j) seen[1] = 1;
}

KW_KERNEL void sum_pair(std::span<float, 2> pair) { pair[0] += pair[1]; }

KW_KERNEL void spin_apart(std::span<int> flags) {
  while (kw::atomic_load(flags[kw::global_id()]) == 0) {
  }
}
