#pragma once

#include "algorithms/engine/work.hpp"

namespace kw::detail {

/// Has a vendor's library transform each run of `length` complex numbers, which are pairs of floats or of
/// doubles. The output may coincide with the input. Returns false, with nothing launched, if the device has
/// no such library or the sizes do not suit it.
bool fft_by_library(Work& work, const Column& input, const Column& output, std::size_t length,
                    bool is_inverse, double scale);

}  // namespace kw::detail
