#include "frontend/exports.hpp"

#include <memory>

#include <clang/AST/ASTContext.h>
#include <clang/AST/ASTLambda.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/Mangle.h>
#include <clang/Basic/SourceManager.h>
#include <fmt/format.h>
#include <llvm/Support/Path.h>

#include "frontend/types.hpp"
#include "frontend/unit.hpp"
#include "ir/traits.hpp"
#include "ir/walk.hpp"

namespace kw::frontend {
namespace {

using namespace clang;

const FunctionTemplateDecl* find_exported_call(ASTContext& ast) {
  const DeclContext* scope = ast.getTranslationUnitDecl();
  for (const char* name : {"kw", "detail"}) {
    scope = scope->lookup(&ast.Idents.get(name)).find_first<NamespaceDecl>();
    if (scope == nullptr) return nullptr;
  }
  return scope->lookup(&ast.Idents.get("exported_call")).find_first<FunctionTemplateDecl>();
}

bool holds_closure(const Unit& unit, QualType type) {
  const CXXRecordDecl* record = unit.ast().getBaseElementType(type)->getAsCXXRecordDecl();
  return record != nullptr &&
         (record->isLambda() || std::ranges::any_of(members_of(unit, *record, {}), [&](const Member& member) {
            return holds_closure(unit, member.type);
          }));
}

bool depends_on_launch(const ir::Function& function) {
  bool depends = std::ranges::any_of(function.objects, [](const ir::Object& object) {
    return object.space == ir::Space::shared || object.space == ir::Space::dynamic_shared;
  });
  ir::for_each_op(function.body, [&](const ir::Op& op) {
    depends |= ir::is_position(op.code) || ir::is_item_id(op.code) || ir::has(op.code, ir::convergent) ||
               op.code == ir::Opcode::barrier;
  });
  return depends;
}

/// For one instantiation of kw::detail::exported_call.
class Exporter {
 public:
  Exporter(const ParsedFile& file, MangleContext& mangler, const FunctionDecl& call)
      : unit_(file, result_.module),
        mangler_(mangler),
        call_(call),
        callable_(*type_of_parameter(1)->getAsCXXRecordDecl()),
        at_(callable_.isInStdNamespace() ? call.getPointOfInstantiation() : callable_.getLocation()) {}

  Export run() && {
    for (unsigned i = 0; i < call_.getNumParams(); ++i) {
      if (i == 1) continue;
      const QualType type = type_of_parameter(i);
      require_plain_bytes(type, i == 0 ? "returns" : "takes");
      result_.signature += mangled(type) + ' ';
      result_.sizes.push_back(unit_.size_of(type));
    }
    result_.name = mangled(type_of_parameter(1));
    result_.older_name = mangled_as_before_clang_18(type_of_parameter(1));
    result_.last_line = template_argument(0);
    result_.counter = template_argument(1);
    result_.is_local = !call_.isExternallyVisible();
    result_.object_size = unit_.size_of(type_of_parameter(1));
    result_.object_alignment = unit_.alignment_of(type_of_parameter(1));
    if (result_.last_line != 0) {
      describe_lambda();
    } else {
      describe_functor();
    }
    unit_.function_name(call_, at_);
    if (std::ranges::any_of(result_.module.functions, depends_on_launch)) {
      unit_.refuse(at_,
                   "the callable of an algorithm or a query sees one row; it cannot use positions, "
                   "barriers, subgroups or shared memory");
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] QualType type_of_parameter(unsigned index) const {
    return call_.getParamDecl(index)->getType().getNonReferenceType().getCanonicalType().getUnqualifiedType();
  }

  [[nodiscard]] unsigned template_argument(unsigned index) const {
    return call_.getTemplateSpecializationArgs()->get(index).getAsIntegral().getZExtValue();
  }

  [[nodiscard]] std::string mangled(QualType type) const {
    std::string name;
    llvm::raw_string_ostream stream(name);
    mangler_.mangleCXXRTTIName(type, stream);
    return name.substr(std::string_view("_ZTS").size());
  }

  [[nodiscard]] std::string mangled_as_before_clang_18(QualType type) const {
    // The mangler has no setting of its own.
    auto& options = const_cast<LangOptions&>(unit_.ast().getLangOpts());
    const LangOptions::ClangABI usual = options.getClangABICompat();
    options.setClangABICompat(LangOptions::ClangABI::Ver17);
    std::string name = mangled(type);
    options.setClangABICompat(usual);
    return name;
  }

  void require_plain_bytes(QualType type, std::string_view use) const {
    if (holds_pointer(unit_, type)) {
      unit_.refuse(at_, fmt::format("this callable {} '{}', which holds a pointer, a reference or a span; a "
                                    "device cannot follow those, so pass the data as another column",
                                    use, unit_.spell(type)));
    }
    if (holds_closure(unit_, type)) {
      unit_.refuse(at_, fmt::format("this callable {} a lambda, which compilers lay out differently; make "
                                    "that one a function or a functor",
                                    use));
    }
  }

  void describe_functor() {
    if (callable_.isLambda()) {
      unit_.refuse(at_,
                   "a lambda for an algorithm or a query starts with KW_LAMBDA(its captures) in place "
                   "of its brackets");
    }
    require_plain_bytes(type_of_parameter(1), "is or holds");
    result_.sizes.push_back(result_.object_size);
    result_.capture_offsets.push_back(0);
  }

  void describe_lambda() {
    const SourceManager& sources = unit_.ast().getSourceManager();
    const PresumedLoc start = sources.getPresumedLoc(sources.getFileLoc(at_));
    result_.file = llvm::sys::path::filename(start.getFilename());
    result_.first_line = start.getLine();
    for (const FieldDecl* field : callable_.fields()) {
      require_plain_bytes(field->getType(), "captures");
      result_.sizes.push_back(unit_.size_of(field->getType()));
      result_.capture_offsets.push_back(member_for(unit_, *field).offset());
    }
    for (const DeclContext* scope = callable_.getParent(); scope != nullptr; scope = scope->getParent()) {
      const auto* function = dyn_cast<FunctionDecl>(scope);
      if (function == nullptr || !function->isTemplateInstantiation() || isLambdaCallOperator(scope))
        continue;
      llvm::raw_string_ostream stream(result_.scope);
      if (const auto* constructor = dyn_cast<CXXConstructorDecl>(function)) {
        mangler_.mangleName(GlobalDecl(constructor, Ctor_Complete), stream);
      } else if (const auto* destructor = dyn_cast<CXXDestructorDecl>(function)) {
        mangler_.mangleName(GlobalDecl(destructor, Dtor_Complete), stream);
      } else {
        mangler_.mangleName(function, stream);
      }
      result_.scope.erase(0, std::string_view("_").size());
      return;
    }
  }

  Export result_;
  Unit unit_;
  MangleContext& mangler_;
  const FunctionDecl& call_;
  const CXXRecordDecl& callable_;
  clang::SourceLocation at_;
};

}  // namespace

std::vector<Export> export_callables(const ParsedFile& file) {
  std::vector<Export> exports;
  const FunctionTemplateDecl* pattern = find_exported_call(file.ast);
  if (pattern == nullptr) return exports;
  const std::unique_ptr<MangleContext> mangler(file.ast.createMangleContext());
  // Lowering may instantiate more.
  const std::vector<const FunctionDecl*> calls(pattern->spec_begin(), pattern->spec_end());
  for (const FunctionDecl* call : calls) {
    try {
      if (call->isDefined()) exports.push_back(Exporter(file, *mangler, *call->getDefinition()).run());
    } catch (const Refusal&) {
      // Reported already. The other callables may have errors of their own.
      continue;
    }
  }
  return exports;
}

}  // namespace kw::frontend
