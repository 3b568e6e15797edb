// What a .cu file can use without an #include, apart from the language's own words.
#pragma once

#include <assert.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include <kernway/cuda/address_spaces.hpp>
#include <kernway/cuda/atomics.hpp>
#include <kernway/cuda/block_sync.hpp>
#include <kernway/cuda/cache_hints.hpp>
#include <kernway/cuda/conversions.hpp>
#include <kernway/cuda/float_intrinsics.hpp>
#include <kernway/cuda/integer_intrinsics.hpp>
#include <kernway/cuda/math.hpp>
#include <kernway/cuda/min_max.hpp>
#include <kernway/cuda/packed_intrinsics.hpp>
#include <kernway/cuda/probability.hpp>
#include <kernway/cuda/vector_types.hpp>
#include <kernway/cuda/warp.hpp>

// These declare nothing outside their namespaces. Read this early, they are safe from a file's macros.
#include <kernway/cuda/cooperative_groups.hpp>
#include <kernway/cuda/short_float_parts.hpp>
#include <kernway/kernel/extremes.hpp>
