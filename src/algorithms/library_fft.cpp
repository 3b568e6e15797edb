#include "algorithms/library_fft.hpp"

#include <algorithm>
#include <bit>

#include "providers/routines.hpp"

namespace kw::detail {
namespace {

constexpr std::string_view library_fft_kernels = "algorithms/kernels/library_fft.hpp";

/// The kernel's own body knows no other radix.
bool has_only_library_radices(std::size_t length) {
  for (const std::size_t radix : {2, 3, 5, 7}) {
    while (length % radix == 0) length /= radix;
  }
  return length == 1;
}

}  // namespace

bool fft_by_library(Work& work, const Column& input, const Column& output, std::size_t length,
                    bool is_inverse, double scale) {
  const bool is_double = input.type.size == 2 * sizeof(double);
  if (length < 2 || input.size() == 0 || input.size() > providers::largest_library_size ||
      !has_only_library_radices(length) ||
      !work.has_library(providers::Routine::fourier_transform,
                        is_double ? DataType::float64 : DataType::float32))
    return false;

  const ElementType part = is_double ? element_type_of<double>() : element_type_of<float>();
  const Column from{input.bytes, part};
  const Column to{output.bytes, part};
  const bool is_in_place = overlap(from, to);
  const Column unscaled = is_in_place ? work.allocate(part, to.size()) : to;
  const std::size_t count = input.size() / length;
  const std::size_t group = std::clamp<std::size_t>(std::bit_floor(length / 2), 32, 256);
  work.launch({library_fft_kernels, "fft_by_library"}, {.items = {group, count}, .group = {group, 1}},
              {from, writable(unscaled), static_cast<std::uint32_t>(length),
               static_cast<std::uint32_t>(count), is_inverse});
  if (is_in_place || scale != 1) {
    work.launch(
        {library_fft_kernels, "copy_scaled"}, to.size(),
        {unscaled, writable(to), is_double ? Value::of(scale) : Value::of(static_cast<float>(scale))});
  }
  return true;
}

}  // namespace kw::detail
