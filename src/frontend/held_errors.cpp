// Clang drops a statement that uses a broken declaration without a word. So blame spreads by name, from a
// declaration with an error to all that mention it.
#include "frontend/held_errors.hpp"

#include <algorithm>
#include <array>

#include <clang/AST/DeclFriend.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/Expr.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Sema.h>
#include <llvm/ADT/SmallString.h>

#include "frontend/kernels.hpp"
#include "frontend/lost_names.hpp"

namespace kw::frontend {

using namespace clang;

namespace {

bool is_toolkit_header(llvm::StringRef name) {
  constexpr std::array starts{
      "cub/",          "thrust/", "cuda/",      "cuda_fp", "cuda_gl", "cuda_egl", "cuda_occupancy",
      "cuda_profiler", "cudaGL",  "cudaEGL",    "cublas",  "cufft",   "curand",   "cusparse",
      "cusolver",      "cudnn",   "cufile",     "cupti",   "nccl",    "npp",      "nvml",
      "nvrtc",         "nvjpeg",  "nvToolsExt", "nvtx",    "sm_"};
  return std::ranges::any_of(starts, [&](const char* start) { return name.starts_with(start); });
}

/// Clang's words for these would send the reader looking for a mistake.
std::string plain_message(const Diagnostic& diagnostic) {
  const llvm::StringRef category =
      DiagnosticIDs::getCategoryNameFromID(DiagnosticIDs::getCategoryNumberForDiag(diagnostic.getID()));
  if (category == "Inline Assembly Issue") return inline_ptx_refusal;
  llvm::SmallString<128> message;
  diagnostic.FormatDiagnostic(message);
  const auto is_undeclared = [&](const std::string& name) {
    return message.ends_with("undeclared identifier '" + name + "'");
  };
  if (is_undeclared("cub"))
    return "CUB is not available in a kernel; use warp shuffles or cooperative groups";
  if (is_undeclared("thrust")) return "Thrust is not available in a kernel";
  return message.str().str();
}

/// Whether the site, or a class around it, has something of its own by that name.
bool hides(const Decl& site, const IdentifierInfo& name) {
  for (const auto* scope = dyn_cast<DeclContext>(&site); scope != nullptr && !scope->isFileContext();
       scope = scope->getParent()) {
    if (!scope->isFunctionOrMethod() && !scope->isRecord()) continue;
    for (const Decl* member : scope->decls()) {
      const auto* value = dyn_cast<ValueDecl>(member);
      if (value != nullptr && value->getIdentifier() == &name && !value->isInvalidDecl()) return true;
    }
  }
  return false;
}

/// The last token before the semicolon or comma that ends what `last` is a part of.
clang::SourceLocation end_of_declarator(clang::SourceLocation last, const CompilerInstance& compiler) {
  int depth = 0;
  while (const auto next = Lexer::findNextToken(last, compiler.getSourceManager(), compiler.getLangOpts())) {
    if (next->isOneOf(tok::l_brace, tok::l_paren)) ++depth;
    if (next->isOneOf(tok::r_brace, tok::r_paren)) --depth;
    if (next->is(tok::eof) || depth < 0 || (depth == 0 && next->isOneOf(tok::semi, tok::comma))) break;
    last = next->getLocation();
    // A function of an unknown type is taken for a variable, and no semicolon follows its body.
    if (depth == 0 && next->is(tok::r_brace)) break;
  }
  return last;
}

/// Whether an overload or an implicit member would take the place of this operator or method.
bool has_stand_in(const FunctionDecl& function) {
  const auto* method = dyn_cast<CXXMethodDecl>(&function);
  if (method == nullptr || method->getIdentifier() == nullptr) return function.getIdentifier() == nullptr;
  return std::ranges::any_of(method->getParent()->decls(), [&](const Decl* member) {
    const auto* other = dyn_cast<NamedDecl>(member);
    return other != nullptr && !other->isInvalidDecl() && other->getDeclName() == method->getDeclName();
  });
}

/// A method's class, or the types of an operator's operands.
std::vector<const TagDecl*> types_served_by(const FunctionDecl& function) {
  if (const auto* method = dyn_cast<CXXMethodDecl>(&function)) return {method->getParent()};
  std::vector<const TagDecl*> types;
  for (const ParmVarDecl* parameter : function.parameters()) {
    if (const TagDecl* type = parameter->getType().getNonReferenceType()->getAsTagDecl())
      types.push_back(type);
  }
  return types;
}

}  // namespace

class HeldErrors::Watcher : public PPCallbacks {
 public:
  explicit Watcher(HeldErrors& held) : held_(held) {}

  bool FileNotFound(llvm::StringRef name) override {
    held_.lacks_headers_ = true;
    if (is_toolkit_header(name)) return true;
    held_.lacks_own_headers_ = true;
    auto* lexer = static_cast<Lexer*>(
        held_.compiler_->getPreprocessor().getCurrentFileLexer());  // NOLINT(*-downcast): the only kind.
    // The lexer has passed the directive's line break.
    held_.warnings_.push_back(
        {lexer->getSourceLocation().getLocWithOffset(-1),
         "'" + name.str() + "' is not found, and is left out; give its folder with -I if kernels need it"});
    return true;
  }

  void MacroExpands(const Token& token, const MacroDefinition& /*macro*/, SourceRange /*range*/,
                    const MacroArgs* /*arguments*/) override {
    // An explicit instantiation leaves no declaration behind.
    if (token.getIdentifierInfo()->getName() == "__global__" && held_.last_token_ != tok::kw_template)
      held_.kernel_marks_.push_back(token.getLocation());
  }

 private:
  HeldErrors& held_;
};

void HeldErrors::watch(CompilerInstance& compiler) {
  compiler_ = &compiler;
  compiler.getDiagnostics().setFatalsAsError(true);
  compiler.getPreprocessor().addPPCallbacks(std::make_unique<Watcher>(*this));
  compiler.getPreprocessor().setTokenWatcher([this](const Token& token) {
    const bool is_member = last_token_ == tok::period || last_token_ == tok::arrow;
    if (!token.isAnnotation() && !compiler_->getSourceManager().isInSystemHeader(token.getLocation())) {
      tokens_.push_back(token);
      if (token.is(tok::identifier) && !is_member)
        mentions_[token.getIdentifierInfo()].push_back(token.getLocation());
    }
    last_token_ = token.getKind();
  });
}

void HeldErrors::HandleDiagnostic(DiagnosticsEngine::Level level, const Diagnostic& diagnostic) {
  if (level == DiagnosticsEngine::Note) {
    if (takes_notes_) errors_.back().notes.push_back({diagnostic.getLocation(), plain_message(diagnostic)});
    return;
  }
  takes_notes_ = level >= DiagnosticsEngine::Error;
  if (!takes_notes_) return;
  HeldError& error = errors_.emplace_back(HeldError{{diagnostic.getLocation(), plain_message(diagnostic)}});
  error.is_lexical = diagnostic.getID() < diag::DIAG_START_PARSE;
  error.tokens_read = tokens_.size();
  if (compiler_ == nullptr || !compiler_->hasSema()) return;
  for (const Sema::CodeSynthesisContext& context : compiler_->getSema().CodeSynthesisContexts) {
    if (context.Kind != Sema::CodeSynthesisContext::TemplateInstantiation) continue;
    const auto* function = dyn_cast_or_null<FunctionDecl>(context.Entity);
    if (function != nullptr) error.instances.push_back(function);
    error.is_of_instance = function != nullptr;
  }
}

void HeldErrors::collect_sites(const DeclContext& scope) {
  for (const Decl* member : scope.noload_decls()) {
    if (const auto* befriended = dyn_cast<FriendDecl>(member)) member = befriended->getFriendDecl();
    if (member == nullptr || member->isImplicit()) continue;
    if (const auto* family = dyn_cast<RedeclarableTemplateDecl>(member)) member = family->getTemplatedDecl();
    const bool is_namespace = isa<NamespaceDecl, LinkageSpecDecl>(member);
    if (isa<FunctionDecl>(member) || (!scope.isRecord() && !is_namespace)) add_site(*member);
    if ((is_namespace || isa<RecordDecl>(member)) && !cast<DeclContext>(member)->isStdNamespace())
      collect_sites(*cast<DeclContext>(member));
  }
}

void HeldErrors::add_site(const Decl& declaration) {
  const SourceManager& sources = compiler_->getSourceManager();
  const TemplateDecl* family = declaration.getDescribedTemplate();
  const SourceRange range = (family != nullptr ? family : &declaration)->getSourceRange();
  if (range.isInvalid()) return;
  const clang::SourceLocation first = sources.getExpansionLoc(range.getBegin());
  clang::SourceLocation last = sources.getExpansionRange(range.getEnd()).getEnd();
  if (const auto* function = dyn_cast<FunctionDecl>(&declaration)) {
    if (!function->isInvalidDecl()) sound_functions_.insert(function->getDeclName());
  } else if (range.getEnd().isFileID() && !sources.isInSystemHeader(first)) {
    // Clang may leave out a broken initialiser or attribute, and keep the rest as if it were sound.
    last = end_of_declarator(last, *compiler_);
  }
  sites_[sources.getFileID(first)].push_back({&declaration, {first, last}});
}

/// What lies in a method is no concern of its class.
std::vector<const Decl*> HeldErrors::sites_at(clang::SourceLocation at) const {
  const SourceManager& sources = compiler_->getSourceManager();
  std::vector<const Decl*> found;
  for (clang::SourceLocation place = sources.getExpansionLoc(at); place.isValid();
       place = sources.getIncludeLoc(sources.getFileID(place))) {
    const auto of_file = sites_.find(sources.getFileID(place));
    if (of_file == sites_.end()) continue;
    for (const auto& [declaration, range] : of_file->second) {
      if (range.fullyContains(place)) found.push_back(declaration);
    }
  }
  const auto is_function = [](const Decl* site) { return isa<FunctionDecl>(site); };
  // One macro may make several declarations, which then cannot be told apart.
  if (at.isFileID() || std::ranges::any_of(found, [](const Decl* site) {
        return site->getBeginLoc().isFileID() && isa<CXXMethodDecl>(site);
      })) {
    if (std::ranges::any_of(found, is_function)) std::erase_if(found, std::not_fn(is_function));
  }
  return found;
}

/// Otherwise a kernel that calls it gets as far as the function, and is refused there.
bool HeldErrors::vanishes_from_callers(const FunctionDecl& function) const {
  if (function.isConstexpr() || function.getDeclaredReturnType()->getContainedAutoType() != nullptr)
    return true;
  if (!function.isInvalidDecl() || function.isTemplateInstantiation()) return false;
  // A host function must not spoil a device function of its name.
  return has_annotation(function, "kernway.device") || !sound_functions_.contains(function.getDeclName());
}

void HeldErrors::blame(const Decl& site, const HeldError& error) {
  if (!blamed_.try_emplace(&site, &error).second) return;
  const auto* function = dyn_cast<FunctionDecl>(&site);
  if (function != nullptr && function->isInvalidDecl() && lacks_own_headers_ &&
      has_annotation(*function, "kernway.device") && has_stand_in(*function)) {
    for (const TagDecl* type : types_served_by(*function)) blame(*type, error);
  }
  if (function != nullptr && !vanishes_from_callers(*function)) return;
  if (const auto* named = dyn_cast<NamedDecl>(&site)) blame_users(named->getIdentifier(), error);
  if (const auto* enumeration = dyn_cast<EnumDecl>(&site)) {
    for (const EnumConstantDecl* constant : enumeration->enumerators())
      blame_users(constant->getIdentifier(), error);
  }
}

void HeldErrors::blame_users(const IdentifierInfo* name, const HeldError& error) {
  const auto mentions = mentions_.extract(name);
  if (mentions.empty()) return;
  for (const clang::SourceLocation at : mentions.mapped()) {
    for (const Decl* site : sites_at(at)) {
      if (!hides(*site, *mentions.key())) blame(*site, error);
    }
  }
}

/// A specialisation or an overload that Clang dropped would leave its users with another.
void HeldErrors::blame_lost_overload(const HeldError& error) {
  constexpr std::size_t max_lookahead = 256;
  if (error.at.isInvalid() || error.is_lexical || !error.instances.empty()) return;
  const std::size_t start = error.tokens_read - std::min(error.tokens_read, max_lookahead);
  const std::span recent = std::span(tokens_).subspan(start, error.tokens_read - start);
  const auto token = std::ranges::find(recent, error.at, &Token::getLocation);
  if (token == recent.end()) return;
  const std::span head = head_around(tokens_, start + (token - recent.begin()));
  const std::vector<const Decl*> sites = sites_at(error.at);
  const auto is_broken_function = [](const Decl* site) {
    return isa<FunctionDecl>(site) && site->isInvalidDecl();
  };
  if (sites.empty() || (starts_with_unknown_macro(head) && head[0].getLocation() == error.at &&
                        std::ranges::any_of(sites, is_broken_function))) {
    blame_users(name_declared_by(head), error);
  }
}

void HeldErrors::find_lost_kernels() {
  const SourceManager& sources = compiler_->getSourceManager();
  for (const clang::SourceLocation mark : kernel_marks_) {
    const auto is_function = [](const Decl* site) { return isa<FunctionDecl>(site); };
    if (std::ranges::any_of(sites_at(mark), is_function)) continue;
    const HeldError* cause = errors_.data();
    const auto line_of = [&](clang::SourceLocation at) { return sources.getExpansionLineNumber(at); };
    for (const HeldError& error : errors_) {
      if (error.instances.empty() && error.at.isValid() && line_of(error.at) <= line_of(mark) &&
          sources.isWrittenInSameFile(sources.getExpansionLoc(error.at), sources.getExpansionLoc(mark))) {
        cause = &error;
      }
    }
    lost_.emplace(sources.getExpansionLoc(mark), cause);
  }
}

void HeldErrors::assign_blame() {
  if (errors_.empty()) return;
  const SourceManager& sources = compiler_->getSourceManager();
  collect_sites(*compiler_->getASTContext().getTranslationUnitDecl());
  // A function's own error says more than one that it inherits.
  std::vector<std::pair<const Decl*, const HeldError*>> direct;
  for (const HeldError& error : errors_) {
    std::vector<const Decl*> sites(error.instances.begin(), error.instances.end());
    if (!error.is_of_instance && error.at.isValid())
      std::ranges::copy(sites_at(error.at), std::back_inserter(sites));
    const bool is_of_directive = error.is_lexical && sites.empty();
    if (error.at.isInvalid() || (is_of_directive && !lacks_headers_) ||
        sources.getPresumedLoc(error.at).getFilename() == requested_kernel_file) {
      general_.push_back(&error);
    } else if (is_of_directive) {
      warnings_.push_back({error.at, error.message + " (perhaps because a header is left out)"});
    }
    for (const Decl* site : sites) direct.emplace_back(site, &error);
  }
  for (const auto& [site, error] : direct) blame(*site, *error);
  if (lacks_own_headers_) {
    for (const HeldError& error : errors_) blame_lost_overload(error);
  }
  for (const auto& [site, error] : llvm::reverse(direct)) blamed_[site] = error;
  find_lost_kernels();
}

/// Clang keeps only the object of a call to a broken method, and says nothing.
const HeldError* HeldErrors::error_of_failed_call(const Stmt& code) const {
  for (const Stmt* part : code.children()) {
    if (part == nullptr) continue;
    const auto* object = isa<RecoveryExpr>(code) ? dyn_cast<Expr>(part) : nullptr;
    const CXXRecordDecl* type = object != nullptr ? object->getType()->getAsCXXRecordDecl() : nullptr;
    if (type != nullptr && type->hasDefinition()) {
      for (const CXXMethodDecl* method : type->methods()) {
        if (method->isInvalidDecl() && blamed_.contains(method)) return blamed_.at(method);
      }
    }
    if (const HeldError* error = error_of_failed_call(*part)) return error;
  }
  return nullptr;
}

const HeldError* HeldErrors::error_of(const FunctionDecl& function) const {
  if (errors_.empty()) return nullptr;
  const FunctionDecl* pattern = function.getTemplateInstantiationPattern();
  for (const FunctionDecl* form : {pattern, &function}) {
    if (form == nullptr) continue;
    for (const FunctionDecl* declaration : form->redecls()) {
      if (const auto found = blamed_.find(declaration); found != blamed_.end()) return found->second;
    }
  }
  const Stmt* body = function.getBody();
  return body != nullptr ? error_of_failed_call(*body) : nullptr;
}

}  // namespace kw::frontend
