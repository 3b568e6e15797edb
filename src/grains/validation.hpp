#pragma once

#include <kernway/grains/grains.hpp>
#include <kernway/grains/options.hpp>
#include <kernway/grains/ring.hpp>

namespace kw::detail {

/// These throw kw::Error, naming the option, if one is out of range.
SiloOptions validate(const SiloOptions& options);
void validate(const GrainOptions& options);
RingOptions validate(const RingOptions& options);

}  // namespace kw::detail
