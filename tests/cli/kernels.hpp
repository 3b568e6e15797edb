#pragma once

#include <array>
#include <cstdio>
#include <utility>

#include <kernway/kernel.hpp>

KW_KERNEL void saxpy(float a, std::span<const float> x, std::span<float> y) {
  const std::size_t i = kw::global_id();
  y[i] += a * x[i];
}

template <class T>
KW_KERNEL void copy(std::span<const T> from, std::span<T> to) {
  to[kw::global_id()] = from[kw::global_id()];
}

template <class T>
KW_KERNEL void store(T value, std::span<T> to) {
  to[0] = value;
}

template <class T>
KW_KERNEL void triple(T value, std::span<T> to) {
  to[0] = value * 3;
}

struct Narrow {
  kw::bfloat16 pair[2];
  kw::half single;
  int count;
};

/// Shows the memory that the kernel sees, padding included.
template <class T>
KW_KERNEL void bytes_of(const T* from, std::span<std::uint8_t> to) {
  to[kw::global_id()] = reinterpret_cast<const std::uint8_t*>(from)[kw::global_id()];
}

template <class T>
KW_KERNEL void leave(std::span<T> data) {
  static_cast<void>(data);
}

KW_KERNEL void increment(std::span<int> data) { ++data[kw::global_id()]; }

KW_KERNEL void endless(std::span<int> data) {
  while (kw::atomic_load(data[0]) == 0) {
  }
}

KW_KERNEL void positions(std::span<std::uint64_t> sizes) {
  for (std::size_t d = 0; d < 3; ++d) {
    kw::atomic_max(sizes[d], kw::global_id(d) + 1);
    kw::atomic_max(sizes[3 + d], kw::local_id(d) + 1);
  }
  kw::atomic_max(sizes[6], kw::dynamic_shared<char>().size());
}

KW_KERNEL void say(std::span<int> data) { std::printf("item %d\n", data[kw::global_id()]); }

KW_KERNEL void poke(std::int64_t index, int* data) { data[index] = 1; }

KW_KERNEL void square_minus(float a, float b, std::span<float> to) { to[0] = a * a - b; }

KW_KERNEL void three(std::span<int, 3> data) { data[2] = 7; }

KW_KERNEL void unnamed(int /*unused*/, std::span<int> data) { data[0] = 1; }

template <class... Terms>
KW_KERNEL void subtract(std::span<int> to, Terms... terms) {
  to[0] = (terms - ...);
}

KW_KERNEL void run(std::span<int> devices) { devices[0] = 5; }

enum class Mode : std::int8_t { slow = -3, quick = 4 };

struct Vec3 {
  float x, y, z;
};

struct alignas(16) PaddedVec3 {
  float x, y, z;
};

struct Phasor {
  double real, imaginary;
};

struct Tag {
  char label[3];
  bool alive;
};

struct Particle {
  std::uint8_t kind;
  double mass;
  Vec3 position;
  std::int16_t grid[2][3];
  Tag tag;
};

struct Empty {};

struct Derived : Vec3 {
  Empty nothing;
  int größe;
};

union Word {
  float real;
  std::uint32_t bits;
};

using Float3 = std::array<float, 3>;
using Matrix = std::array<std::array<float, 3>, 2>;
using Entry = std::pair<std::int16_t, float>;

KW_KERNEL void grow(std::span<Particle> particles) {
  Particle& particle = particles[kw::global_id()];
  particle.mass += particle.kind + particle.position.z;
  particle.grid[1][0] = particle.tag.label[1];
}
