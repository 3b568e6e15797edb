#pragma once

#include <cstdint>

namespace kw {

enum class MathMode : std::uint8_t {
  strict,   ///< No contraction: + - * / and sqrt give IEEE 754's bits.
  precise,  ///< A multiplication and an addition may fuse.
  fast,     ///< Also reassociation and approximate reciprocals.
};

}  // namespace kw
