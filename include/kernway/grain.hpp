// What a file needs that defines grain types.
#pragma once

#include <kernway/grains/keys.hpp>
#include <kernway/grains/stamp.hpp>
#include <kernway/grains/traits.hpp>
#include <kernway/grains/turn.hpp>
#include <kernway/grains/turn_kernel.hpp>
#include <kernway/grains/vector_clock.hpp>
#include <kernway/kernel.hpp>
