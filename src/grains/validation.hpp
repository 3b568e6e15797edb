#pragma once

#include <cstdint>
#include <string_view>

#include <kernway/grains/grains.hpp>
#include <kernway/grains/options.hpp>
#include <kernway/grains/ring.hpp>

namespace kw::detail {

/// These throw kw::Error, naming the option, if one is out of range.
void check_producer_name(std::string_view name);
void check_duration(std::string_view option, std::chrono::nanoseconds value);
void check_count(std::string_view option, std::int64_t value, std::int64_t most);
SiloOptions validate(const SiloOptions& options);
void validate(const GrainOptions& options);
RingOptions validate(const RingOptions& options);

}  // namespace kw::detail
