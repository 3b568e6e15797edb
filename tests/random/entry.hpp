// What the oracle's library tells the comparison about each kernel.
#pragma once

#include <cstring>
#include <type_traits>

#include "support.hpp"

namespace random_kernels {

/// Two operands in a row may be one buffer.
struct Operand {
  std::span<std::byte> bytes;
  /// 0 for a value.
  std::size_t element_size = 0;
  bool changes = false;
};

/// setting.py explains the fields.
struct Entry {
  u64 seed;
  unsigned dimensions;
  std::size_t max_items;
  std::array<std::size_t, 2> tile;
  bool is_flat;
  bool sees_groups;
  bool whole_groups;
  bool works_in_place;
  std::size_t pixel_bytes;
  std::size_t cell_bytes;
  std::size_t bin_bytes;
  void (*fill_bins)(std::span<std::byte>);
  /// Runs the current item.
  void (*run)(std::span<const Operand>);
};

/// Small whole numbers, which floats add exactly in any order, and -0, which adding 0 would change.
template <class Bin>
void fill_bins(std::span<std::byte> bytes) {
  for (std::size_t i = 0; i < bytes.size() / sizeof(Bin); ++i) {
    const auto bin = static_cast<Bin>(i % 7 == 0 ? -0.0 : static_cast<double>(i * 37 % 101));
    std::memcpy(&bytes[i * sizeof bin], &bin, sizeof bin);
  }
}

template <class Parameter>
Parameter unpack(const Operand& operand) {
  std::byte* data = operand.bytes.data();
  if constexpr (std::is_pointer_v<Parameter>) {
    return reinterpret_cast<Parameter>(data);
  } else if constexpr (requires { typename Parameter::pointer; }) {
    return {reinterpret_cast<typename Parameter::pointer>(data), operand.bytes.size() / operand.element_size};
  } else {
    return *reinterpret_cast<Parameter*>(data);
  }
}

template <class... Parameters>
void call(void (*kernel)(Parameters...), std::span<const Operand> operands) {
  [&]<std::size_t... position>(std::index_sequence<position...>) {
    kernel(unpack<Parameters>(operands[position])...);
  }(std::index_sequence_for<Parameters...>{});
}

}  // namespace random_kernels
