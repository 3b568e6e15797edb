#pragma once

#include "algorithms/kernels/rows.hpp"

namespace kw::library {

/// A group's id is the same in all lanes, so on the CPU what follows from it is scalar code.
template <class IsAlone>
std::uint64_t walker_id(IsAlone /*is_alone*/) {
  return IsAlone::value != 0 ? group_id() : global_id();
}

}  // namespace kw::library
