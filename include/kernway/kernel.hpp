// The kernel language. The function bodies in these headers serve the host compiler, so that a kernel can be
// unit-tested and debugged as ordinary C++; Kernway's compiler puts its own operations in their place.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <kernway/kernel/atomic.hpp>
#include <kernway/kernel/group.hpp>
#include <kernway/kernel/half.hpp>
#include <kernway/kernel/markers.hpp>
#include <kernway/kernel/position.hpp>
#include <kernway/kernel/subgroup.hpp>
