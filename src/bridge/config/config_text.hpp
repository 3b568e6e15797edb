#pragma once

#include <filesystem>
#include <string>

namespace kw::detail {

/// Reads a file or a pipe. Throws kw::Error if it is too large, too deep or not UTF-8, before a parser sees
/// it.
std::string read_config_text(const std::filesystem::path& file);

}  // namespace kw::detail
