// How the source that kernway_add_kernels generates tells the library of its callables. Not for direct use.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string_view>

#include <kernway/base/math_mode.hpp>

namespace kw::detail {

/// Its address stands for the translation unit.
[[maybe_unused]] static char this_unit = 0;

/// One callable, as it is called with one list of types. Names are mangled as typeid's are.
struct ExportedFunction {
  /// The callable's type, and the same by the rules before Clang 18, which g++ 12 and its demangler follow.
  std::string_view name;
  std::string_view older_name;
  /// Of a lambda alone: its file without the folder, the lines of its macro, and __COUNTER__ there.
  std::string_view file;
  unsigned first_line;
  unsigned last_line;
  unsigned counter;
  /// The template instantiation that holds the lambda, if any.
  std::string_view scope;
  /// No other translation unit has this callable, though one may have its namesake.
  bool is_local;

  /// The names of the result and the arguments, each followed by a space.
  std::string_view signature;
  /// Of the result, of each argument, and then of each capture or of the functor.
  std::span<const std::size_t> sizes;

  /// The object that the function takes, as Kernway's compiler lays it out.
  std::size_t object_size;
  std::size_t object_alignment;
  std::span<const std::size_t> capture_offsets;

  MathMode math;
  std::string_view ir;
};

/// Offers the functions for as long as it lives.
class Exports {
 public:
  /// `counters_agree` tells that both compilers counted the same uses of __COUNTER__ in the unit.
  Exports(const char* unit, std::span<const ExportedFunction> functions, bool counters_agree);
  Exports(const Exports&) = delete;
  Exports& operator=(const Exports&) = delete;
  ~Exports();
};

}  // namespace kw::detail
