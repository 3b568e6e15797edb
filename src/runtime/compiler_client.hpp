// Finds and runs kernway-compiler.
#pragma once

#include <filesystem>
#include <span>
#include <string>

#include <kernway/runtime/module.hpp>

namespace kw {

/// KERNWAY_COMPILER if it is set; else near the running executable; else `packaged`, which is where the
/// caller's build saw it; else below the installation prefix. Throws kw::Error with the places tried.
std::filesystem::path find_compiler(const std::filesystem::path& packaged = {});

struct CompilerOutput {
  std::string output;
  std::string warnings;
};

/// Runs `kernway-compiler compile`, unless the disk cache has its result. `flags` holds at least `--emit
/// KIND`. Throws kw::CompileError if the source is at fault, and kw::Error if anything else is.
CompilerOutput run_compiler(const std::filesystem::path& source, const CompileOptions& options,
                            std::span<const std::string> flags, const std::filesystem::path& packaged = {});

}  // namespace kw
