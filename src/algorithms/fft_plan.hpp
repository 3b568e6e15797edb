// How a Fourier transform of some length is cut into passes, and the tables that its kernels read.
#pragma once

#include <cstddef>
#include <vector>

#include "algorithms/engine/rows.hpp"

namespace kw::detail {

/// A length with a larger prime factor takes Bluestein's algorithm.
inline constexpr std::size_t largest_fft_radix = 61;
/// So many columns fill the widest vector of a CPU.
inline constexpr std::size_t fft_vector_columns = 16;

/// See kernels/fft.hpp.
struct FftPass {
  std::size_t height = 0;
  std::size_t stride = 0;
  Column stages;
  Column places;
  Column roots;
  Column coarse;
  Column fine;
};

/// Whether passes alone can transform it.
bool is_smooth(std::size_t length);
/// A length of at least `least` that is quick to transform.
std::size_t padded_length(std::size_t least);

/// The heights of as few passes as a smooth length needs, if none is to be taller than `tallest`, which is at
/// least 64.
std::vector<std::size_t> pass_heights(std::size_t length, std::size_t tallest);
/// `type` is that of std::complex<float> or std::complex<double>.
std::vector<FftPass> make_passes(const ElementType& type, const std::vector<std::size_t>& heights);

/// exp(-pi i k^2 / length) for each k below `length`.
Column make_chirp(const ElementType& type, std::size_t length);
/// The chirp's conjugate for each k and -k, around a ring of `size` points.
Column make_chirp_filter(const Column& chirp, std::size_t size);

}  // namespace kw::detail
