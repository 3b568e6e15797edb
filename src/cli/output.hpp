#pragma once

#include <filesystem>
#include <string_view>

namespace kw::cli {

/// Keeps a file from taking the number of a closed standard stream, and so receiving its text.
void occupy_standard_descriptors();

/// These throw kw::Error if standard output cannot be written.
void write_output(std::string_view text);
void flush_output();

void write_diagnostics(std::string_view text);

/// Throws now what writing the file would throw later, as far as that can be known.
void check_writable(const std::filesystem::path& path);

/// Whether both lead to one file, which need not exist yet.
bool is_same_path(const std::filesystem::path& first, const std::filesystem::path& second);

}  // namespace kw::cli
