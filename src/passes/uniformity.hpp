// How values and control flow vary over the lanes of a vector: items that are neighbours along x in a group.
#pragma once

#include <cstdint>
#include <vector>

#include "ir/module.hpp"

namespace kw::passes {

inline constexpr unsigned max_lanes = 32;

/// What the active lanes hold.
struct Shape {
  enum class Kind : std::uint8_t {
    unreached,
    exact,    ///< Lane n holds base + n * stride, wrapping in its type.
    guarded,  ///< The same if a test on the base passes, such as that it does not wrap before it is widened.
    varying,
  };

  Kind kind = Kind::unreached;
  std::int64_t stride = 0;

  [[nodiscard]] bool is_uniform() const { return kind <= Kind::exact && stride == 0; }
  [[nodiscard]] bool is_affine() const { return kind != Kind::varying; }
  bool operator==(const Shape&) const = default;
};

/// A place that jumps lead to: the end of a construct, or the start of a loop's next iteration.
struct Join {
  /// Lanes may arrive at different times, so the early ones wait under a mask.
  bool is_split = false;
  /// It is split, and its lanes may bring values from different jumps or iterations.
  bool blends = false;
  /// Some jump from inside leads past it, so fewer lanes may arrive than set out.
  bool loses_lanes = false;
};

struct Uniformity {
  std::vector<Shape> shapes;  ///< By value.
  std::vector<Join> exits;    ///< By label.
  std::vector<Join> repeats;  ///< By label.
};

enum class Premise : std::uint8_t {
  several_lanes,
  one_lane,
  /// Every value that has operands varies. This tests the analysis and the masked code.
  all_varying,
  /// The lanes are neighbours along y.
  across_rows,
};

Uniformity analyse_uniformity(const ir::Function& kernel, Premise premise = Premise::several_lanes);

}  // namespace kw::passes
