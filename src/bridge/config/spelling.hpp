#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace kw::detail {

/// The place of the name that `word` most likely stands for; of equals, the first. There must be a name.
std::size_t nearest_name(std::string_view word, std::span<const std::string> names);

}  // namespace kw::detail
