#include <algorithm>

#include <fmt/format.h>

#include "algorithms/elementwise.hpp"
#include "algorithms/matmul/forms.hpp"

namespace kw::detail {
namespace {

// Up to here, reading the other operand again for each row or column costs less than idle lanes would.
constexpr std::size_t most_thin_lines = 3;
// These take less time than a second launch.
constexpr double multiplications_of_a_tiny_product = 32 * 32 * 32;

void check_matrix(const Work& work, char name, const Column& matrix, std::size_t rows, std::size_t columns) {
  std::size_t elements = 0;
  if (!__builtin_mul_overflow(rows, columns, &elements) && elements == matrix.size()) return;
  work.refuse(fmt::format("{} is to be {} by {}, but has {} elements", name, rows, columns, matrix.size()));
}

/// Integers wrap, so either sign can share a kernel.
Column without_sign(Column column) {
  if (column.type.kind == ElementType::Kind::signed_integer)
    column.type.kind = ElementType::Kind::unsigned_integer;
  return column;
}

void multiply_matrices(Work& work, const Product& product) {
  const MatmulShape& shape = product.shape;
  if (shape.depth == 0)
    return fill(work, product.c, {product.c.type, std::string(product.c.type.size, '\0')});
  const double multiplications = static_cast<double>(product.c.size()) * static_cast<double>(shape.depth);
  if (std::min(shape.rows, shape.columns) <= most_thin_lines ||
      multiplications < multiplications_of_a_tiny_product)
    return multiply_thin(work, product);
  if (multiply_by_library(work, product)) return;
  if (work.style() == Style::chunks) return multiply_in_strips(work, product);
  multiply_in_tiles(work, product);
}

}  // namespace

void matmul(const Target& target, const Column& a, const Column& b, const Column& c,
            const MatmulShape& shape) {
  Work work(target, "matmul");
  check_matrix(work, 'a', a, shape.rows, shape.depth);
  check_matrix(work, 'b', b, shape.depth, shape.columns);
  check_matrix(work, 'c', c, shape.rows, shape.columns);
  if (overlap(a, c) || overlap(b, c))
    work.refuse(
        fmt::format("c overlaps {}; give the product a buffer of its own", overlap(a, c) ? 'a' : 'b'));
  if (c.size() != 0) multiply_matrices(work, {without_sign(a), without_sign(b), without_sign(c), shape});
  work.finish();
}

}  // namespace kw::detail
