// Clang's AST to IR. Nothing of Clang shows in this header.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/inputs.hpp"
#include "ir/module.hpp"

namespace kw::frontend {

struct Source {
  std::string path;
  std::vector<std::string> clang_flags;
  /// Texts by name, found as Kernway's own headers are. If there are any, `path` names one of them.
  std::map<std::string, std::string> bundled{};
  /// Stands in for the file, which need not exist.
  std::optional<std::string> text{};
  /// Otherwise the path's extension tells.
  std::optional<bool> says_cuda{};

  [[nodiscard]] bool is_cuda() const {
    return says_cuda.value_or(path.ends_with(".cu") || path.ends_with(".cuh"));
  }
};

struct Request {
  /// The kernels to lower, in order; all that the file makes visible if there are none.
  std::vector<std::string> kernels;
  /// Instantiations to make first, such as `scale<float>`.
  std::vector<std::string> instantiations;
  /// Empty if nobody chose one.
  std::optional<MathMode> math{};
  /// Whether other translation units must be able to name each kernel.
  bool needs_linkage = false;
  /// A kernel that is refused is no error, and has its reason in Translation::found.
  bool passes_over_refused = false;
  /// Empty `kernels` then means none.
  bool takes_only_named = false;
};

/// Where a public member lies, for the host compiler to confirm.
struct MemberOffset {
  std::size_t parameter = 0;
  std::string designator;
  std::uint64_t offset = 0;
};

/// A user's lambda or functor, for the library to link into its kernels. kw::detail::ExportedFunction
/// explains the members.
struct Export {
  std::string name;
  std::string older_name;
  std::string file;
  unsigned first_line = 0;
  unsigned last_line = 0;
  unsigned counter = 0;
  std::string scope;
  bool is_local = false;
  std::string signature;
  std::vector<std::uint64_t> sizes;
  std::uint64_t object_size = 0;
  std::uint64_t object_alignment = 0;
  std::vector<std::uint64_t> capture_offsets;
  /// Its last function takes pointers to the result, the object and the arguments.
  ir::Module module;
};

struct FoundKernel {
  std::string name;
  std::string file;
  unsigned line = 0;
  /// The file makes no instance of it.
  bool is_template = false;
  /// The diagnostics that stop it.
  std::string refusal;
  std::vector<MemberOffset> member_offsets;
  /// Only its own file can name it, as for a grain type in an unnamed namespace.
  bool is_internal = false;
  /// For a .cu file that needs linkage: source that defines the kernel's pointer_name, unless it is empty.
  std::string prototype;

  [[nodiscard]] bool is_lowered() const { return refusal.empty() && !is_template; }
};

/// What generated source calls the pointer to the kernel with this place in Translation::found.
std::string pointer_name(std::size_t place);

struct Translation {
  ir::Module module;
  /// Those that are lowered are the module's kernels, in its order.
  std::vector<FoundKernel> found;
  /// Only for a request that needs linkage.
  std::vector<Export> exports;
  /// What __COUNTER__ gives after the file.
  unsigned final_counter = 0;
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

/// Finds the instantiations of the source's template kernels that `users` name, and the kernels of its grain
/// types. Those users that are also `listed` compile the grain kernels that they need themselves.
Scan scan(const Source& source, const std::vector<std::string>& users,
          const std::vector<std::string>& listed);

/// The kernels take_turns and make_defaults, for each grain type that the source defines or includes.
std::vector<std::string> grain_kernels(const Source& source);

/// Source for the global namespace that makes `variable` a constant pointer to the kernel.
std::string naming_source(std::string_view variable, std::string_view kernel);

}  // namespace kw::frontend
