#pragma once

#include "algorithms/kernels/rows.hpp"

namespace kw::library {

inline constexpr unsigned largest_library_radix = 7;

inline unsigned least_factor(unsigned number) {
  if (number % 2 == 0) return 2;
  if (number % 3 == 0) return 3;
  return number % 5 == 0 ? 5 : largest_library_radix;
}

/// Where the element for `place` comes from, so that every pass can work in place.
inline unsigned digits_reversed(unsigned place, unsigned length) {
  unsigned source = 0;
  while (length > 1) {
    const unsigned radix = least_factor(length);
    source = source * radix + place % radix;
    place /= radix;
    length /= radix;
  }
  return source;
}

/// Joins `radix` transforms of `span` numbers, at element `own` of each.
template <class T>
void join_transforms(std::span<T> parts, unsigned own, unsigned span, unsigned radix, bool is_inverse) {
  const auto place = [&](unsigned k) { return 2 * std::size_t{own + k * span}; };
  const std::int64_t joined = span * radix;
  const T turn = static_cast<T>(is_inverse ? 6.283185307179586 : -6.283185307179586);
  T real[largest_library_radix];
  T imaginary[largest_library_radix];
  for (unsigned k = 0; k < radix; ++k) {
    real[k] = parts[place(k)];
    imaginary[k] = parts[place(k) + 1];
  }
  for (unsigned out = 0; out < radix; ++out) {
    T real_sum = real[0];
    T imaginary_sum = imaginary[0];
    for (unsigned k = 1; k < radix; ++k) {
      // The angle is kept within half a turn, where it is most exact.
      const std::int64_t steps = (std::int64_t{k} * (own + out * span) + joined / 2) % joined - joined / 2;
      const T angle = turn * (static_cast<T>(steps) / static_cast<T>(joined));
      real_sum += real[k] * std::cos(angle) - imaginary[k] * std::sin(angle);
      imaginary_sum += real[k] * std::sin(angle) + imaginary[k] * std::cos(angle);
    }
    parts[place(out)] = real_sum;
    parts[place(out) + 1] = imaginary_sum;
  }
}

/// Providers know this by its name and parameters: see providers/routines.hpp. The body runs only if a launch
/// finds no library after all, so it is plain: one group for each transform, and no other memory.
template <class T>
void fft_by_library(std::span<const T> inputs, std::span<T> outputs, unsigned length, unsigned /*count*/,
                    bool is_inverse) {
  const std::size_t parts = 2 * std::size_t{length};
  const std::span<const T> input = inputs.subspan(group_id(1) * parts, parts);
  const std::span<T> output = outputs.subspan(group_id(1) * parts, parts);
  const auto own = static_cast<unsigned>(local_id());
  const auto items = static_cast<unsigned>(group_size());
  for (unsigned place = own; place < length; place += items) {
    const std::size_t source = digits_reversed(place, length);
    output[2 * std::size_t{place}] = input[2 * source];
    output[2 * std::size_t{place} + 1] = input[2 * source + 1];
  }
  for (unsigned span = 1; span < length;) {
    const unsigned radix = least_factor(length / span);
    barrier();
    for (unsigned join = own; join < length / radix; join += items)
      join_transforms(output.subspan(2 * std::size_t{join / span * span * radix}), join % span, span, radix,
                      is_inverse);
    span *= radix;
  }
}

template <class T>
void copy_scaled(std::span<const T> input, std::span<T> output, T scale) {
  output[global_id()] = input[global_id()] * scale;
}

}  // namespace kw::library
