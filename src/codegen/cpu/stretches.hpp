// Where every item of a group takes the same way from barrier to barrier, one function can run the whole
// group: it follows that way once, and runs each stretch between barriers as a loop over the group's vectors.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ir/module.hpp"

namespace kw::codegen::cpu {

struct Stretches {
  enum class Level : std::uint8_t {
    group,       ///< The same for all items, and computed once.
    recomputed,  ///< A cheap function of the item's position, which each stretch works out again.
    item,        ///< Waits in the vector's frame between stretches.
  };

  /// By value. One that is defined inside a stretch's own construct stays `group`: it never has to be
  /// recalled.
  std::vector<Level> levels;
  std::vector<bool> is_group_construct;  ///< By label. It holds a barrier, or a jump to such a construct.
  /// The items never ask for their y or z, so the step is made for groups of one row.
  bool is_one_row = true;

  /// Whether an operation that is no construct, jump or barrier runs once for the group.
  [[nodiscard]] bool runs_once(const ir::Op& op) const;
};

/// Lets items return early after the last barrier, which would otherwise count as taking different ways.
void enclose_last_stretch(ir::Function& kernel);

/// None if the items of a group may take different ways.
std::optional<Stretches> find_stretches(const ir::Function& kernel);

}  // namespace kw::codegen::cpu
