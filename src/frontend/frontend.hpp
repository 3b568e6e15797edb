// Clang's AST to IR. Nothing of Clang shows in this header.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/inputs.hpp"
#include "ir/module.hpp"

namespace kw::frontend {

struct Source {
  std::string path;
  std::vector<std::string> clang_flags;
};

struct Request {
  /// The kernels to lower, in order; all that the file makes visible if there are none.
  std::vector<std::string> kernels;
  /// Instantiations to make first, such as `scale<float>`.
  std::vector<std::string> instantiations;
  MathMode math = MathMode::precise;
  /// Whether other translation units must be able to name each kernel.
  bool needs_linkage = false;
};

/// Where a public member lies, for the host compiler to confirm.
struct MemberOffset {
  std::size_t parameter = 0;
  std::string designator;
  std::uint64_t offset = 0;
};

struct Translation {
  ir::Module module;
  /// One list for each kernel, in the module's order.
  std::vector<std::vector<MemberOffset>> member_offsets;
  std::vector<std::string> files_read;
  Inputs inputs;
};

/// Prints diagnostics on standard error, and returns nothing if any is an error. Throws kw::Error for a file
/// that cannot be read or a kernel that is not there.
std::optional<Translation> translate(const Source& source, const Request& request);

struct Scan {
  std::vector<std::string> instantiations;
  std::vector<std::string> files_read;
};

/// Finds the instantiations of the source's template kernels that `users` name.
Scan scan(const Source& source, const std::vector<std::string>& users);

}  // namespace kw::frontend
