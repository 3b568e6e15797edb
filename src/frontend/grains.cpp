#include "frontend/grains.hpp"

#include <algorithm>

#include <clang/AST/DeclTemplate.h>
#include <clang/Basic/SourceManager.h>

namespace kw::frontend {
namespace {

using namespace clang;

bool has_member(const CXXRecordDecl& record, llvm::StringRef name) {
  if (!record.lookup(&record.getASTContext().Idents.get(name)).empty()) return true;
  return std::ranges::any_of(record.bases(), [&](const CXXBaseSpecifier& base) {
    const CXXRecordDecl* inherited = base.getType()->getAsCXXRecordDecl();
    return inherited != nullptr && inherited->hasDefinition() && !inherited->isDependentContext() &&
           has_member(*inherited->getDefinition(), name);
  });
}

bool has_kernel_handlers(const CXXRecordDecl& grain) {
  return has_member(grain, "Messages") && has_member(grain, "on") && !has_member(grain, "Resident") &&
         grain.isTriviallyCopyable();
}

/// Without template arguments, so that all instances of a template share it.
std::string family_name(const TagDecl& type) {
  std::string name;
  for (const DeclContext* scope = &type; scope != nullptr; scope = scope->getParent()) {
    if (const auto* named = dyn_cast<NamedDecl>(scope)) name.insert(0, "::" + named->getNameAsString());
  }
  return name;
}

void add_mentioned_types(llvm::ArrayRef<TemplateArgument> arguments, std::vector<const TagDecl*>& types) {
  for (const TemplateArgument& argument : arguments) {
    if (argument.getKind() == TemplateArgument::Pack) add_mentioned_types(argument.pack_elements(), types);
    const QualType type = argument.getKind() == TemplateArgument::Type
                              ? argument.getAsType()
                              : argument.getNonTypeTemplateArgumentType();
    const TagDecl* tag = type.isNull() ? nullptr : type->getBaseElementTypeUnsafe()->getAsTagDecl();
    for (; tag != nullptr; tag = dyn_cast<TagDecl>(tag->getParent())) {
      types.push_back(tag);
      if (const auto* instance = dyn_cast<ClassTemplateSpecializationDecl>(tag))
        add_mentioned_types(instance->getTemplateArgs().asArray(), types);
    }
  }
}

std::vector<const TagDecl*> mentioned_types(const FunctionDecl& instance) {
  std::vector<const TagDecl*> types;
  add_mentioned_types(instance.getTemplateSpecializationArgs()->asArray(), types);
  return types;
}

bool is_standard(const TagDecl& type) { return family_name(type).starts_with("::std::"); }

}  // namespace

GrainSurvey::GrainSurvey(ASTContext& ast) { survey(*ast.getTranslationUnitDecl()); }

void GrainSurvey::survey(const DeclContext& scope) {
  for (const Decl* member : scope.decls()) {
    if (const auto* family = dyn_cast<ClassTemplateDecl>(member)) member = family->getTemplatedDecl();
    if (const auto* type = dyn_cast<TagDecl>(member)) {
      if (type->isThisDeclarationADefinition() && !type->isInvalidDecl()) add_type(*type);
    } else if (isa<NamespaceDecl, LinkageSpecDecl>(member) && !cast<DeclContext>(member)->isStdNamespace()) {
      survey(*cast<DeclContext>(member));
    }
  }
}

void GrainSurvey::add_type(const TagDecl& type) {
  defined_types_.insert(family_name(type));
  const auto* record = dyn_cast<CXXRecordDecl>(&type);
  if (record == nullptr) return;
  survey(*record);
  if (!has_member(*record, "grain_name")) return;
  sees_grains_ = true;
  const ASTContext& ast = type.getASTContext();
  const SourceManager& sources = ast.getSourceManager();
  if (record->isDependentContext() || !has_kernel_handlers(*record)) return;
  PrintingPolicy policy = ast.getPrintingPolicy();
  policy.PrintCanonicalTypes = true;
  policy.SuppressUnwrittenScope = true;
  all_types_.push_back(ast.getRecordType(record).getAsString(policy));
  // A type that only this file can name gets its kernel where this file uses it.
  if (record->isExternallyVisible() &&
      sources.isWrittenInMainFile(sources.getExpansionLoc(record->getLocation()))) {
    own_kernels_.push_back("kw::detail::take_turns<" + all_types_.back() + ">");
  }
}

bool GrainSurvey::can_make(const FunctionDecl& instance) const {
  return instance.isExternallyVisible() && unnameable_argument(instance) == nullptr &&
         std::ranges::all_of(mentioned_types(instance), [&](const TagDecl* type) {
           return is_standard(*type) || defined_types_.contains(family_name(*type));
         });
}

const TagDecl* unnameable_argument(const FunctionDecl& instance) {
  const std::vector<const TagDecl*> types = mentioned_types(instance);
  const auto found = std::ranges::find_if(types, [](const TagDecl* type) {
    return type->getParentFunctionOrMethod() != nullptr || !type->hasNameForLinkage();
  });
  return found != types.end() ? *found : nullptr;
}

}  // namespace kw::frontend
