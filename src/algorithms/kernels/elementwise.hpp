#pragma once

#include "algorithms/kernels/rows.hpp"

namespace kw::library {

template <class T>
void fill(std::span<T> output, const T& value) {
  output[global_id()] = value;
}

template <class Source, class Outputs>
void write_rows(const Source& source, const Outputs& outputs) {
  typename Source::Row row;
  if (source.read(global_id(), row)) outputs.write(global_id(), row);
}

}  // namespace kw::library
