#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace kw {

/// Throws kw::Error with the path and the cause.
std::string read_file(const std::filesystem::path& path);

/// Afterwards the file holds either all of `bytes` or what it held before.
void write_file_atomically(const std::filesystem::path& path, std::string_view bytes);

}  // namespace kw
