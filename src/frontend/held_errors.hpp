// The host code of a .cu file may need headers that are not there. So Clang's errors are held back, and one
// is reported only when a kernel reaches code that it concerns.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include <clang/AST/Decl.h>
#include <clang/Basic/Diagnostic.h>
#include <clang/Lex/Token.h>

namespace clang {
class CompilerInstance;
}

namespace kw::frontend {

struct Remark {
  clang::SourceLocation at;
  std::string message;
};

struct HeldError : Remark {
  std::vector<Remark> notes;
  /// The instances of function templates that were being made.
  std::vector<const clang::FunctionDecl*> instances;
  /// It lies in the innermost of those, so other instances of the template may be sound.
  bool is_of_instance = false;
  bool is_lexical = false;
  /// How many of the user's tokens had been read.
  std::size_t tokens_read = 0;
};

class HeldErrors : public clang::DiagnosticConsumer {
 public:
  /// Call it before parsing. From then on, a header that is missing is skipped.
  void watch(clang::CompilerInstance& compiler);
  /// Call it after parsing.
  void assign_blame();

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level, const clang::Diagnostic& diagnostic) override;

  /// An error in the function, or in a declaration that it depends on; or null.
  [[nodiscard]] const HeldError* error_of(const clang::FunctionDecl& function) const;
  /// Those that leave no code to be trusted, such as an #error.
  [[nodiscard]] const std::vector<const HeldError*>& general_errors() const { return general_; }
  /// For each `__global__` that the parser skipped while it recovered, the error that it recovered from.
  [[nodiscard]] const std::map<clang::SourceLocation, const HeldError*>& lost_kernels() const {
    return lost_;
  }
  /// Of missing headers, other than the toolkit's, and of directives that may have failed for want of one.
  [[nodiscard]] const std::vector<Remark>& warnings() const { return warnings_; }

 private:
  class Watcher;

  struct Site {
    const clang::Decl* declaration;
    clang::SourceRange range;
  };

  void collect_sites(const clang::DeclContext& scope);
  void add_site(const clang::Decl& declaration);
  [[nodiscard]] std::vector<const clang::Decl*> sites_at(clang::SourceLocation at) const;
  void blame(const clang::Decl& site, const HeldError& error);
  void blame_users(const clang::IdentifierInfo* name, const HeldError& error);
  void blame_lost_overload(const HeldError& error);
  [[nodiscard]] const HeldError* error_of_failed_call(const clang::Stmt& code) const;
  [[nodiscard]] bool vanishes_from_callers(const clang::FunctionDecl& function) const;
  void find_lost_kernels();

  clang::CompilerInstance* compiler_ = nullptr;
  std::vector<HeldError> errors_;
  bool takes_notes_ = false;
  clang::tok::TokenKind last_token_ = clang::tok::unknown;
  std::vector<Remark> warnings_;
  bool lacks_headers_ = false;
  /// Then an unknown word may be the user's name for a type that kernels have, or for __device__.
  bool lacks_own_headers_ = false;
  /// The user's, after preprocessing.
  std::vector<clang::Token> tokens_;
  std::vector<clang::SourceLocation> kernel_marks_;
  /// Where the user's code has each name, other than as a member.
  std::map<const clang::IdentifierInfo*, std::vector<clang::SourceLocation>> mentions_;
  /// Functions, and the other declarations of namespaces, by the file in which they start.
  std::map<clang::FileID, std::vector<Site>> sites_;
  /// The names of the functions that have no error in their heads.
  std::set<clang::DeclarationName> sound_functions_;
  std::map<const clang::Decl*, const HeldError*> blamed_;
  std::vector<const HeldError*> general_;
  std::map<clang::SourceLocation, const HeldError*> lost_;
};

}  // namespace kw::frontend
