// Parsing the standard headers takes most of a small kernel's compile time, so the usual sets of them are
// precompiled when Kernway is built. One is used only where it cannot change the result.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/inputs.hpp"
#include "frontend/frontend.hpp"

namespace clang {
class CompilerInvocation;
}

namespace kw::frontend {

struct HeaderSet {
  std::vector<std::string> headers;

  /// Beside the running compiler.
  [[nodiscard]] std::filesystem::path file() const;
};

/// Writes each set and its provenance. Throws kw::Error. Defined in parser.cpp.
void precompile_standard_headers();

/// The largest comes first.
std::vector<HeaderSet> precompiled_sets();

/// What precompiling a set went by.
struct Provenance {
  Inputs inputs;
  std::vector<std::string> files_read;
  /// Every name that the headers use or test, and which a user's macro might therefore change.
  std::vector<std::string> identifiers;
};

void record_provenance(const HeaderSet& set, const clang::CompilerInvocation& invocation,
                       const Provenance& provenance);

/// The set that can stand for the headers with which `text` starts. Adds what it was made from to
/// `inputs`.
std::optional<HeaderSet> choose_precompiled(const Source& source, const std::string& text,
                                            const clang::CompilerInvocation& invocation, Inputs& inputs);

}  // namespace kw::frontend
