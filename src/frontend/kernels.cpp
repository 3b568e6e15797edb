#include "frontend/kernels.hpp"

#include <algorithm>

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <kernway/base/error.hpp>

#include "frontend/frontend.hpp"

namespace kw::frontend {
namespace {

using namespace clang;

constexpr std::size_t max_name_length = 4096;

bool is_kernel(const FunctionDecl& function) {
  const FunctionTemplateDecl* pattern = function.getPrimaryTemplate();
  return has_annotation(*function.getMostRecentDecl(), "kernway.kernel") ||
         (pattern != nullptr && is_kernel(*pattern->getTemplatedDecl()));
}

void add_function(const FunctionDecl& function, Kernels& kernels) {
  if (!function.isFirstDecl() || !is_kernel(function)) return;
  if (function.isDependentContext()) {
    std::string name = function.getQualifiedNameAsString();
    if (is_grain_kernel(name)) return;
    kernels.templates.push_back(std::move(name));
    kernels.patterns.push_back(&function);
  } else if (function.isDefined() || function.isReferenced()) {
    kernels.functions.push_back(function.isDefined() ? function.getDefinition() : &function);
  }
}

void search(const DeclContext& scope, Kernels& kernels) {
  for (const Decl* member : scope.decls()) {
    if (const auto* function = dyn_cast<FunctionDecl>(member)) {
      if (function->getPrimaryTemplate() == nullptr) add_function(*function, kernels);
    } else if (const auto* pattern = dyn_cast<FunctionTemplateDecl>(member);
               pattern && pattern->isFirstDecl()) {
      add_function(*pattern->getTemplatedDecl(), kernels);
      for (const FunctionDecl* instance : pattern->specializations())
        add_function(*instance->getFirstDecl(), kernels);
    } else if (const auto* family = dyn_cast<ClassTemplateDecl>(member)) {
      search(*family->getTemplatedDecl(), kernels);
      if (!family->isFirstDecl()) continue;
      for (const ClassTemplateSpecializationDecl* instance : family->specializations())
        search(*instance, kernels);
    } else if (isa<NamespaceDecl, LinkageSpecDecl, RecordDecl>(member) &&
               !isa<ClassTemplateSpecializationDecl>(member)) {
      if (const auto& inner = *cast<DeclContext>(member); !inner.isStdNamespace()) search(inner, kernels);
    }
  }
}

bool is_instantiation(std::string_view name) {
  return name.find('<') != std::string_view::npos && !name.ends_with(')');
}
std::string request_name(std::size_t index) { return fmt::format("kernway_requested_kernel_{}", index); }

std::string spell_with_parameters(const FunctionDecl& function) {
  std::vector<std::string> types;
  for (const ParmVarDecl* parameter : function.parameters()) {
    const QualType type = parameter->getType().getCanonicalType().getUnqualifiedType();
    types.push_back(type.getAsString(function.getASTContext().getPrintingPolicy()));
  }
  return fmt::format("{}({})", spell(function), fmt::join(types, ", "));
}

std::string without_spaces(std::string text) {
  std::erase(text, ' ');
  return text;
}

bool is_only_a_name(std::string_view name) {
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c >= 0x80 ||
           std::string_view("_:<>,*&()[]{}+-.' ").find(c) != std::string_view::npos;
  };
  return name.size() <= max_name_length && std::ranges::all_of(name, is_allowed);
}

const FunctionDecl* requested_instance(ASTContext& ast, std::size_t index) {
  const auto* request =
      ast.getTranslationUnitDecl()->lookup(&ast.Idents.get(request_name(index))).find_first<VarDecl>();
  const APValue* value = request != nullptr ? request->evaluateValue() : nullptr;
  if (value == nullptr || !value->isLValue()) return nullptr;
  const auto* function = dyn_cast_or_null<FunctionDecl>(value->getLValueBase().dyn_cast<const ValueDecl*>());
  if (function == nullptr || !is_kernel(*function)) return nullptr;
  return function->isDefined() ? function->getDefinition() : function;
}

std::string list(const Kernels& kernels) {
  std::vector<std::string> names;
  names.reserve(kernels.functions.size());
  for (const FunctionDecl* function : kernels.functions) names.push_back(distinct_name(*function, kernels));
  for (const std::string& name : kernels.templates) names.push_back(name + "<...>");
  if (names.empty()) return "the file marks no function with KW_KERNEL or __global__";
  return fmt::format("the file has: {}", fmt::join(names, ", "));
}

}  // namespace

bool has_annotation(const Decl& declaration, std::string_view annotation) {
  return std::ranges::any_of(declaration.specific_attrs<AnnotateAttr>(), [&](const AnnotateAttr* attribute) {
    return std::string_view(attribute->getAnnotation()) == annotation;
  });
}

std::optional<std::string> annotation_text(const Decl& declaration, std::string_view annotation) {
  for (const AnnotateAttr* attribute : declaration.specific_attrs<AnnotateAttr>()) {
    if (std::string_view(attribute->getAnnotation()) != annotation || attribute->args_size() != 1) continue;
    if (const auto text = (*attribute->args_begin())->tryEvaluateString(declaration.getASTContext()))
      return text;
  }
  return std::nullopt;
}

std::string spell(const FunctionDecl& function) {
  PrintingPolicy policy = function.getASTContext().getPrintingPolicy();
  policy.PrintCanonicalTypes = true;
  policy.SuppressUnwrittenScope = true;
  std::string name;
  llvm::raw_string_ostream stream(name);
  function.getNameForDiagnostic(stream, policy, true);
  return name;
}

std::string_view grain_kernel_header(std::string_view name) {
  name = name.substr(0, name.find('<'));
  if (name == "kw::detail::serve_ring") return "kernway/grains/ring_kernel.hpp";
  if (name == "kw::detail::make_defaults") return "kernway/grains/defaults_kernel.hpp";
  if (name == "kw::detail::take_turns" || name == "kw::detail::show_layout")
    return "kernway/grains/turn_kernel.hpp";
  return {};
}

std::string distinct_name(const FunctionDecl& kernel, const Kernels& kernels) {
  const std::string name = spell(kernel);
  const auto is_overload = [&](const FunctionDecl* other) {
    // Spelling every instance of a template for every other would be slow.
    if (kernel.getPrimaryTemplate() != nullptr && other->getPrimaryTemplate() == kernel.getPrimaryTemplate())
      return false;
    return other->getDeclName() == kernel.getDeclName() && other->getFirstDecl() != kernel.getFirstDecl() &&
           spell(*other) == name;
  };
  return std::ranges::any_of(kernels.functions, is_overload) ? spell_with_parameters(kernel) : name;
}

Kernels find_kernels(ASTContext& ast) {
  Kernels kernels;
  search(*ast.getTranslationUnitDecl(), kernels);
  return kernels;
}

std::string instantiation_source(const std::vector<std::string>& names) {
  std::string source;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!is_only_a_name(names[i])) throw Error(fmt::format("{:?} is not the name of a kernel", names[i]));
    if (!is_instantiation(names[i])) continue;
    source +=
        fmt::format("\n\n#line 1 \"{}\"\n", requested_kernel_file) + naming_source(request_name(i), names[i]);
  }
  return source;
}

const FunctionDecl& choose_kernel(ASTContext& ast, const Kernels& kernels,
                                  const std::vector<std::string>& names, std::size_t index) {
  const std::string_view name = std::string_view(names[index]).substr(names[index].starts_with("::") ? 2 : 0);
  const std::string wanted = "::" + without_spaces(std::string(name));
  const auto ends_with_name = [&](const std::string& full) {
    return ("::" + without_spaces(full)).ends_with(wanted);
  };
  std::vector<const FunctionDecl*> exact;
  std::vector<const FunctionDecl*> in_namespaces;
  if (is_instantiation(name)) {
    if (const FunctionDecl* instance = requested_instance(ast, index)) return *instance;
  }
  std::vector<const FunctionDecl*> launched;
  for (const FunctionDecl* function : kernels.functions) {
    const std::string full = name.ends_with(')') ? spell_with_parameters(*function) : spell(*function);
    if (has_annotation(*function, "kernway.global") && ends_with_name(function->getQualifiedNameAsString()))
      launched.push_back(function);
    if (ends_with_name(full))
      ("::" + without_spaces(full) == wanted ? exact : in_namespaces).push_back(function);
  }
  const std::vector<const FunctionDecl*>& found = exact.empty() ? in_namespaces : exact;
  if (found.size() == 1) return *found[0];
  if (!found.empty())
    throw Error(fmt::format("more than one kernel is called '{}'; {}", name, list(kernels)));
  // A CUDA file's launches say which instances of a template it means.
  if (launched.size() == 1) return *launched[0];
  if (!launched.empty())
    throw Error(
        fmt::format("kernel '{}' is a template; name one of its instances; {}", name, list({launched})));
  if (const auto pattern = std::ranges::find_if(kernels.templates, ends_with_name);
      pattern != kernels.templates.end()) {
    throw Error(fmt::format("kernel '{0}' is a template; give its arguments, as in '{0}<float>'", *pattern));
  }
  throw Error(fmt::format("there is no kernel '{}'; {}", name, list(kernels)));
}

}  // namespace kw::frontend
