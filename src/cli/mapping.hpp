// Decides whether a NumPy array fits a C++ type, and where each of its bytes belongs.
#pragma once

#include <cstdint>
#include <vector>

#include "cli/dtype.hpp"
#include "ir/layout.hpp"

namespace kw::cli {

/// An array as NumPy sees it.
struct ArrayType {
  Dtype dtype;
  Shape shape;
};

/// Neighbouring bytes of an item that are neighbours in memory too.
struct Piece {
  /// NumPy has no bfloat16, so a file holds either the bits or a float32, which is twice as large.
  enum class Form : std::uint8_t { plain, boolean, bfloat16, bfloat16_as_float };

  std::uint32_t file_offset = 0;
  std::uint32_t memory_offset = 0;
  std::uint32_t size = 0;       ///< In the file.
  std::uint8_t swap_width = 1;  ///< Of the big-endian numbers that it holds; 1 when there are none.
  Form form = Form::plain;
};

/// In C order, the array's items fill one block of memory after another. A block is a single C++ element,
/// except that a byte string stands for a block of several `char`s.
struct Mapping {
  ArrayType type;
  std::uint64_t length = 0;  ///< In C++ elements.
  std::uint64_t block_size = 0;
  std::vector<std::uint32_t> item_offsets;  ///< Within a block.
  std::vector<Piece> pieces;                ///< Of each item.
};

/// The NumPy type that mirrors an array of C++ elements.
ArrayType natural_type(const ir::Layout& element, Shape shape);

/// Throws kw::Error, saying what differs and how to convert the array, if it does not fit.
Mapping map_onto(const ArrayType& type, const ir::Layout& element);

}  // namespace kw::cli
