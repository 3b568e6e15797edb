// Finds and runs kernway-compiler.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include <kernway/runtime/module.hpp>

#include "base/process.hpp"

namespace kw {

struct CompilerOutput {
  std::string output;
  std::string warnings;
};

/// Stands in for a file, whose path then serves only for messages and to find the headers beside it.
struct SourceText {
  std::string text;
  bool is_cuda = false;
  /// As if it began by including <kernway/kernel.hpp>.
  bool gets_kernel_header = false;
};

/// Runs `kernway-compiler compile`, unless the disk cache has its result. `flags` holds at least `--emit
/// KIND`. Throws kw::CompileError if the source is at fault, and kw::Error if anything else is. `packaged` is
/// where the caller's build saw the compiler.
CompilerOutput run_compiler(const std::filesystem::path& source, const CompileOptions& options,
                            std::span<const std::string> flags, const std::filesystem::path& packaged = {},
                            const std::optional<SourceText>& text = {});

/// For a run that did not succeed.
[[noreturn]] void throw_compiler_failure(const std::string& compiler, std::string_view source,
                                         ProcessResult result);

}  // namespace kw
