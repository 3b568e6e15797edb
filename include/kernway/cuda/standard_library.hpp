// Stands for the headers of <cuda/std/...>. A kernel can use C++'s own library, so cuda::std is that.
#pragma once

#include <array>
#include <bit>
#include <cassert>
#include <cfloat>
#include <climits>
#include <cmath>
#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>

namespace cuda::std {
using namespace ::std;  // NOLINT(*-using-namespace)
}  // namespace cuda::std
