#pragma once

#include <set>
#include <string>

namespace kw::frontend {

/// What a file does before its first declaration, looking into the files that it includes from its own
/// folder.
struct Opening {
  /// Standard headers, which may be included in any order.
  std::set<std::string> headers;
  std::set<std::string> macros;
};

/// `macros` are those of the command line.
/// Stops at the first thing that it does not understand, so the answer may be short but is never wrong.
Opening read_opening(const std::string& path, const std::string& text, std::set<std::string> macros);

}  // namespace kw::frontend
