// The ways to compute a matrix product. Each is right for any sizes above 0.
#pragma once

#include <kernway/algorithms/matmul.hpp>

#include "algorithms/engine/work.hpp"

namespace kw::detail {

/// An operand as the rows of `a`, or the columns of `b`.
struct Factor {
  Column elements;
  std::size_t lines;
  /// Whether each line is contiguous.
  bool runs_in_depth;
  std::size_t line_stride;
  std::size_t depth_stride;
};

struct Product {
  Column a, b, c;
  MatmulShape shape;

  [[nodiscard]] Factor left() const { return factor(a, shape.rows, !shape.transpose_a); }
  [[nodiscard]] Factor right() const { return factor(b, shape.columns, shape.transpose_b); }
  [[nodiscard]] ElementType sum_type() const {
    return a.type.size < sizeof(float) ? element_type_of<float>() : a.type;
  }

 private:
  [[nodiscard]] Factor factor(const Column& elements, std::size_t lines, bool runs_in_depth) const {
    return {elements, lines, runs_in_depth, runs_in_depth ? shape.depth : 1, runs_in_depth ? 1 : lines};
  }
};

/// A kernel loads whole vectors only if it is compiled for a stride of 1.
inline Operand stride_operand(std::size_t stride) { return stride == 1 ? constant(1) : Operand(stride); }

/// `parts` holds whole matrices, each as large as `sum`.
void add_matrices(Work& work, Column parts, const Column& sum);

void multiply_thin(Work& work, const Product& product);
void multiply_in_strips(Work& work, const Product& product);
void multiply_in_tiles(Work& work, const Product& product);
/// Returns false, with nothing launched, if the device has no library that takes the product.
bool multiply_by_library(Work& work, const Product& product);

}  // namespace kw::detail
