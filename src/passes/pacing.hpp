// Which loops could run for long, and so must look up now and then to see whether their launch was stopped.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "passes/loops.hpp"
#include "passes/uniformity.hpp"

namespace kw::passes {

/// How to run a counted loop in strips. Each is the loop itself with a nearer limit, so its steps cost no
/// more.
struct Strips {
  const ir::Op* branch;  ///< The first operation with an effect. It is uniform.
  LoopTest test;
  std::vector<Condition> other_conditions;  ///< What else the branch asks for.
  std::uint64_t length;                     ///< How far the counter moves in a strip.
};

struct Pace {
  enum class Looks : std::uint8_t {
    never,  ///< The loop is known to be short.
    between_strips,
    at_each_step,
    /// It may wait for another item.
    while_waiting,
  };

  Looks looks = Looks::never;
  std::optional<Strips> strips;
};

/// By label. No loop then does more than some tens of thousands of operations for an item without a look.
std::vector<Pace> pace_loops(const ir::Function& kernel, const Uniformity& uniformity);

}  // namespace kw::passes
