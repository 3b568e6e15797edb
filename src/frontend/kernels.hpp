// Finding kernels in an AST, and choosing among them by name.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <clang/AST/DeclTemplate.h>

namespace kw::frontend {

bool has_annotation(const clang::Decl& declaration, std::string_view annotation);
/// The string of `annotate(annotation, "string")`.
std::optional<std::string> annotation_text(const clang::Decl& declaration, std::string_view annotation);

inline constexpr const char* inline_ptx_refusal =
    "inline PTX is not allowed in a kernel; use the intrinsic function that does the same";
/// Where errors in instantiation_source seem to lie.
inline constexpr std::string_view requested_kernel_file = "<requested kernel>";

/// Qualified, with template arguments, and valid C++ in the global namespace.
std::string spell(const clang::FunctionDecl& function);

/// Empty unless that names one of the library's templates that grain types need, or an instance of one.
std::string_view grain_kernel_header(std::string_view name);
inline bool is_grain_kernel(std::string_view name) { return !grain_kernel_header(name).empty(); }

struct Kernels {
  /// Plain kernels, and the instantiations of templates that the file makes or uses.
  std::vector<const clang::FunctionDecl*> functions;
  /// Qualified names of the user's kernels that need template arguments.
  std::vector<std::string> templates;
  /// Their first declarations.
  std::vector<const clang::FunctionDecl*> patterns;
};

/// Its spelling, followed by its parameters' types if another of the kernels is spelled the same.
std::string distinct_name(const clang::FunctionDecl& kernel, const Kernels& kernels);

Kernels find_kernels(clang::ASTContext& ast);

/// Source that makes the instantiations among `names`, for choose_kernel to find. Throws kw::Error for a name
/// that could be anything more than a name.
std::string instantiation_source(const std::vector<std::string>& names);

/// `names[index]` went to instantiation_source. Throws kw::Error, listing the kernels, unless exactly one
/// fits.
const clang::FunctionDecl& choose_kernel(clang::ASTContext& ast, const Kernels& kernels,
                                         const std::vector<std::string>& names, std::size_t index);

}  // namespace kw::frontend
