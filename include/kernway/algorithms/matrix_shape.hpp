#pragma once

#include <cstddef>

namespace kw {

/// Of a matrix or an image whose rows lie one after another in a buffer.
struct MatrixShape {
  std::size_t rows = 0;
  std::size_t columns = 0;

  friend bool operator==(const MatrixShape&, const MatrixShape&) = default;
};

}  // namespace kw
