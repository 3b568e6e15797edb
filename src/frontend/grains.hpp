// The library's own template kernels, which a program needs for its grain types without ever naming them.
#pragma once

#include <set>
#include <string>
#include <vector>

#include <clang/AST/ASTContext.h>

namespace kw::frontend {

/// What a file can contribute to a program's grains.
class GrainSurvey {
 public:
  GrainSurvey() = default;
  explicit GrainSurvey(clang::ASTContext& ast);

  /// Whether the file sees a grain type of any sort, or a template of one.
  [[nodiscard]] bool sees_grains() const { return sees_grains_; }
  /// For the types that the file itself defines. Another target may use them, where no scan looks.
  [[nodiscard]] const std::vector<std::string>& own_kernels() const { return own_kernels_; }
  /// Their names, and those of the types in the headers that it includes.
  [[nodiscard]] const std::vector<std::string>& all_types() const { return all_types_; }
  /// Whether the file can make this instance of a grain kernel, which another file uses.
  [[nodiscard]] bool can_make(const clang::FunctionDecl& instance) const;

 private:
  void survey(const clang::DeclContext& scope);
  void add_type(const clang::TagDecl& type);

  bool sees_grains_ = false;
  std::vector<std::string> own_kernels_;
  std::vector<std::string> all_types_;
  std::set<std::string> defined_types_;
};

/// A type among the instance's template arguments that no code outside its function can name, or null.
const clang::TagDecl* unnameable_argument(const clang::FunctionDecl& instance);

}  // namespace kw::frontend
