#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cli/python_literal.hpp"
#include "cli/shape.hpp"

namespace kw::cli {

struct DtypeField;

/// A NumPy data type.
struct Dtype {
  /// Each enumerator is NumPy's letter for the kind.
  enum class Kind : char {
    boolean = 'b',
    signed_integer = 'i',
    unsigned_integer = 'u',
    floating = 'f',
    complex = 'c',
    text = 'S',
    raw = 'V',
    record = 'r',  ///< NumPy counts these as V.
  };

  Kind kind = Kind::raw;
  std::uint64_t size = 0;
  bool is_big_endian = false;
  std::vector<DtypeField> fields;  ///< In order of offset.
};

struct DtypeField {
  std::string name;
  std::string title;
  std::uint64_t offset = 0;
  Dtype dtype;
  Shape shape;  ///< Of a sub-array.
};

/// The largest item of a file, and the largest C++ type that an argument may have.
inline constexpr std::uint64_t max_item_bytes = 4 << 20;

/// Reads the `descr` of a .npy header. Throws kw::Error for the kinds that no kernel can take.
Dtype dtype_from_descr(const PythonLiteral& descr);
Shape shape_from_literal(const PythonLiteral& tuple);

/// The `descr` of a .npy header for the little-endian form of the type.
std::string little_endian_descr(const Dtype& dtype);

/// For messages: `float32`, or for a record a list that numpy.dtype accepts.
std::string describe(const Dtype& dtype);

}  // namespace kw::cli
