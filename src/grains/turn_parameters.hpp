#pragma once

#include <cstddef>

/// The places of take_turns' parameters.
namespace kw::detail::turn_parameter {

inline constexpr std::size_t keys = 2;
inline constexpr std::size_t envelopes = 3;
inline constexpr std::size_t states = 4;
inline constexpr std::size_t catalog = 8;

}  // namespace kw::detail::turn_parameter
