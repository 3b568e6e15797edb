#include <algorithm>

#include "algorithms/matmul/forms.hpp"
#include "base/rounding.hpp"

namespace kw::detail {
namespace {

constexpr std::string_view strip_kernels = "algorithms/kernels/matmul_strips.hpp";

constexpr std::size_t band_rows = 6;
// Of each row of a band, which leaves most of the first cache to the strip that passes through.
constexpr std::size_t slice_bytes = 2048;

struct Blocking {
  /// The sums of one row of a band.
  std::size_t lanes;
  std::size_t vectors;
  /// About half of the second cache.
  std::size_t block_bytes = 256 << 10;
};

/// A band's sums fill three quarters of the registers, in vectors as wide as the compiler makes them.
Blocking blocking_for(const DeviceCapabilities& capabilities, const ElementType& sum) {
  const auto sets = capabilities.vendor_properties.find("instruction_sets");
  const auto is_best = [&](std::string_view name) {
    return sets != capabilities.vendor_properties.end() && sets->second.starts_with(name);
  };
  if (is_best("avx512")) return {16, sum.size == sizeof(float) ? 4U : 2U, 512 << 10};
  const std::size_t lanes = sum == element_type_of<double>() ? 8 : 16;
  if (is_best("neon")) return {lanes / 2, 2};
  return {is_best("sse4") ? lanes / 2 : lanes, 1};
}

}  // namespace

void multiply_in_strips(Work& work, const Product& product) {
  const auto [rows, columns, depth, transpose_a, transpose_b] = product.shape;
  const ElementType sum = product.sum_type();
  const Factor a = product.left();
  const Factor b = product.right();
  const auto [lanes, vectors, block_bytes] = blocking_for(work.capabilities(), sum);
  const std::size_t width = lanes * vectors;
  const std::size_t strips = divide_up(columns, width);
  const std::size_t slice = divide_up(depth, divide_up(depth, slice_bytes / sum.size));
  const std::size_t block_strips =
      divide_up(strips, divide_up(strips * slice * width * sum.size, block_bytes));

  const bool packs_a = transpose_a || a.elements.type != sum;
  const Column packed_a = work.allocate(sum, packs_a ? rows * slice : 0);
  const Column packed_b = work.allocate(sum, strips * slice * width);
  const Column sums = product.c.type == sum ? product.c : work.allocate(sum, product.c.size());
  for (std::size_t done = 0; done < depth; done += slice) {
    const std::size_t steps = std::min(slice, depth - done);
    if (packs_a) {
      work.launch({strip_kernels, "pack_strips"}, {steps, rows, 1},
                  {a.elements, done * a.depth_stride, a.line_stride, stride_operand(a.depth_stride), steps,
                   writable(packed_a)});
    }
    work.launch({strip_kernels, "pack_strips"}, {width, steps, strips},
                {b.elements, done * b.depth_stride, b.depth_stride, stride_operand(b.line_stride), columns,
                 writable(packed_b)});
    work.launch({strip_kernels, "multiply_strips"},
                {lanes, divide_up(rows, band_rows), divide_up(strips, block_strips)},
                {packs_a ? packed_a : a.elements.view(done, a.elements.size() - done),
                 packs_a ? steps : depth, packed_b, writable(sums), rows, columns, steps, block_strips,
                 done != 0, constant(band_rows), constant(lanes), constant(vectors)});
  }
  if (product.c.type != sum) add_matrices(work, sums, product.c);
}

}  // namespace kw::detail
