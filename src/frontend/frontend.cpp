#include "frontend/frontend.hpp"

#include <algorithm>
#include <set>

#include <clang/AST/ASTContext.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <fmt/format.h>
#include <llvm/ADT/ScopeExit.h>
#include <kernway/base/error.hpp>

#include "frontend/exports.hpp"
#include "frontend/grains.hpp"
#include "frontend/kernels.hpp"
#include "frontend/parser.hpp"
#include "frontend/prototypes.hpp"
#include "frontend/signature.hpp"
#include "frontend/unit.hpp"

namespace kw::frontend {
namespace {

void require_linkable(Unit& unit, const clang::FunctionDecl& kernel, std::set<std::string>& names) {
  if (is_grain_kernel(spell(kernel))) {
    if (const clang::TagDecl* type = unnameable_argument(kernel)) {
      unit.refuse(type->getLocation(),
                  "kernway_add_kernels cannot name this type, whose layout a silo needs; give it a name, and "
                  "define it outside any function");
    }
  } else if (!kernel.isExternallyVisible()) {
    unit.refuse(
        kernel.getLocation(),
        "launch<> cannot name this kernel from another file; do not make it, or its template arguments, "
        "static or part of an unnamed namespace");
  }
  if (!names.insert(spell(kernel)).second) {
    unit.refuse(kernel.getLocation(), "kernels cannot be overloaded; give this one a name of its own");
  }
}

std::string without_template_arguments(std::string_view name) {
  std::string plain;
  int depth = 0;
  for (const char c : name) {
    depth += c == '<' ? 1 : 0;
    if (depth == 0) plain += c;
    depth -= c == '>' ? 1 : 0;
  }
  return plain;
}

/// Every kernel of grains is declared after this header, which most sources of a large program never include.
bool can_use_grains(const Source& user, std::vector<std::string>& files_read) {
  const std::vector<std::string> included = included_files(user);
  files_read.insert(files_read.end(), included.begin(), included.end());
  return std::ranges::any_of(included,
                             [](const std::string& path) { return path.ends_with("grains/handlers.hpp"); });
}

/// Runs `lower`. Returns the diagnostics of a refusal instead of printing them.
std::string catch_refusal(clang::ASTContext& ast, const std::function<void()>& lower) {
  clang::DiagnosticsEngine& diagnostics = ast.getDiagnostics();
  std::string text;
  llvm::raw_string_ostream stream(text);
  clang::TextDiagnosticPrinter printer(stream, &diagnostics.getDiagnosticOptions());
  printer.BeginSourceFile(ast.getLangOpts(), nullptr);
  clang::DiagnosticConsumer* usual = diagnostics.getClient();
  std::unique_ptr<clang::DiagnosticConsumer> owned = diagnostics.takeClient();
  const auto restore =
      llvm::make_scope_exit([&] { diagnostics.setClient(usual, owned.release() != nullptr); });
  diagnostics.setClient(&printer, false);
  try {
    lower();
  } catch (const Refusal&) {
    return text;
  }
  return "";
}

class Translator {
 public:
  Translator(const Source& source, const Request& request, const ParsedFile& file, Translation& result)
      : source_(source), request_(request), file_(file), result_(result), unit_(file, result.module) {}

  void add_kernel(const clang::FunctionDecl& kernel, std::string name) {
    FoundKernel& found = add_found(std::move(name), kernel.getLocation());
    attempt(found, [&] {
      if (request_.needs_linkage && !source_.is_cuda()) require_linkable(unit_, kernel, linked_names_);
      ir::Function entry = lower_kernel(unit_, kernel, found.member_offsets);
      entry.name = found.name;
      entry.math = request_.math.value_or(MathMode::precise);
      entry.is_math_chosen = request_.math.has_value();
      found.is_internal = !kernel.isExternallyVisible();
      // A struct of pointers becomes several parameters, which launch<> cannot match.
      const auto is_part = [](const ir::Parameter& one) {
        return one.name.find_first_of(".[") != std::string::npos;
      };
      if (request_.needs_linkage && source_.is_cuda() && std::ranges::none_of(entry.parameters, is_part))
        found.prototype = prototype_source(kernel, pointer_name(result_.found.size() - 1));
      result_.module.functions.push_back(std::move(entry));
    });
  }

  /// Adds the templates without an instance, and the kernels that could not be parsed.
  void add_the_rest(const Kernels& visible) {
    for (const clang::FunctionDecl* pattern : visible.patterns) {
      const auto is_instance = [&](const clang::FunctionDecl* kernel) {
        const clang::FunctionDecl* origin = kernel->getTemplateInstantiationPattern();
        return origin != nullptr && origin->getFirstDecl() == pattern;
      };
      if (std::ranges::any_of(visible.functions, is_instance)) continue;
      FoundKernel& found = add_found(pattern->getQualifiedNameAsString(), pattern->getLocation());
      found.is_template = true;
      attempt(found, [&] { unit_.require_no_error(*pattern); });
    }
    if (file_.held == nullptr) return;
    for (const auto& lost : file_.held->lost_kernels())
      attempt(add_found("(not parsed)", lost.first), [&] { unit_.refuse(*lost.second); });
  }

 private:
  FoundKernel& add_found(std::string name, clang::SourceLocation at) {
    const clang::SourceManager& sources = file_.ast.getSourceManager();
    at = sources.getExpansionLoc(at);
    return result_.found.emplace_back(
        FoundKernel{std::move(name), sources.getFilename(at).str(), sources.getExpansionLineNumber(at)});
  }

  void attempt(FoundKernel& found, const std::function<void()>& lower) {
    try {
      request_.passes_over_refused ? static_cast<void>(found.refusal = catch_refusal(file_.ast, lower))
                                   : lower();
    } catch (const Refusal&) {
      // Reported already. The other kernels may have errors of their own.
      return;
    }
  }

  const Source& source_;
  const Request& request_;
  const ParsedFile& file_;
  Translation& result_;
  Unit unit_;
  std::set<std::string> linked_names_;
};

/// CUDA's programs launch kernels that other files define. An instance may lack a body because it has errors.
bool is_defined_elsewhere(const ParsedFile& file, const clang::FunctionDecl& kernel) {
  if (!has_annotation(kernel, "kernway.global") || kernel.isDefined()) return false;
  const clang::FunctionDecl* pattern = kernel.getTemplateInstantiationPattern();
  return file.held == nullptr || pattern == nullptr || !pattern->isDefined();
}

/// A kernel that is asked for and not there may be one that the parser skipped.
void report_lost_kernels(const ParsedFile& file) {
  if (file.held == nullptr) return;
  std::set<const HeldError*> reported;
  for (const auto& [mark, error] : file.held->lost_kernels()) {
    if (reported.insert(error).second) report(file.ast, *error);
  }
}

}  // namespace

std::string pointer_name(std::size_t place) { return fmt::format("kernway_kernel_{}", place); }

std::optional<Translation> translate(const Source& source, const Request& request) {
  std::vector<std::string> names = request.kernels;
  names.insert(names.end(), request.instantiations.begin(), request.instantiations.end());
  Translation result;
  const ParseOptions options{.epilogue = instantiation_source(names), .inputs = &result.inputs};
  const bool succeeded = parse(source, options, result.files_read, [&](const ParsedFile& file) {
    Kernels visible = find_kernels(file.ast);
    std::erase_if(visible.functions, [&](const auto* kernel) { return is_defined_elsewhere(file, *kernel); });
    std::vector<const clang::FunctionDecl*> chosen;
    for (std::size_t i = 0; i < names.size(); ++i) {
      try {
        const clang::FunctionDecl& kernel = choose_kernel(file.ast, visible, names, i);
        if (i < request.kernels.size()) chosen.push_back(&kernel);
      } catch (const Error&) {
        report_lost_kernels(file);
        throw;
      }
    }
    Translator translator(source, request, file, result);
    const bool takes_all = request.kernels.empty() && !request.takes_only_named;
    for (const clang::FunctionDecl* kernel : takes_all ? visible.functions : chosen)
      translator.add_kernel(*kernel, distinct_name(*kernel, visible));
    if (request.passes_over_refused && takes_all) translator.add_the_rest(visible);
    if (request.needs_linkage && !source.is_cuda()) result.exports = export_callables(file);
    result.final_counter = file.final_counter;
  });
  return succeeded ? std::optional(std::move(result)) : std::nullopt;
}

Scan scan(const Source& source, const std::vector<std::string>& users,
          const std::vector<std::string>& listed) {
  Scan result;
  std::set<std::string> templates;
  GrainSurvey grains;
  parse(source, {.ignores_errors = true, .skips_bodies = true}, result.files_read,
        [&](const ParsedFile& file) {
          for (const std::string& name : find_kernels(file.ast).templates)
            templates.insert(without_template_arguments(name));
          grains = GrainSurvey(file.ast);
        });

  std::set<std::string> found(grains.own_kernels().begin(), grains.own_kernels().end());
  for (const std::string& user : users) {
    const bool needs_grains = grains.sees_grains() && std::ranges::find(listed, user) == listed.end() &&
                              can_use_grains({user, source.clang_flags}, result.files_read);
    if (templates.empty() && !needs_grains) continue;
    parse({user, source.clang_flags}, {.ignores_errors = true}, result.files_read,
          [&](const ParsedFile& file) {
            for (const clang::FunctionDecl* kernel : find_kernels(file.ast).functions) {
              const std::string name = spell(*kernel);
              if (is_grain_kernel(name) ? needs_grains && grains.can_make(*kernel)
                                        : templates.contains(without_template_arguments(name))) {
                found.insert(name);
              }
            }
          });
  }
  result.instantiations.assign(found.begin(), found.end());
  return result;
}

std::vector<std::string> grain_kernels(const Source& source) {
  std::vector<std::string> kernels;
  std::vector<std::string> files_read;
  parse(source, {.ignores_errors = true, .skips_bodies = true}, files_read, [&](const ParsedFile& file) {
    const GrainSurvey survey(file.ast);
    for (const std::string& type : survey.all_types()) {
      kernels.push_back(fmt::format("kw::detail::take_turns<{}>", type));
      kernels.push_back(fmt::format("kw::detail::make_defaults<{}>", type));
    }
  });
  return kernels;
}

std::string naming_source(std::string_view variable, std::string_view kernel) {
  if (!is_grain_kernel(kernel)) return fmt::format("constexpr auto {} = (&{});\n", variable, kernel);
  // The type may be a private member of a class, which only an explicit instantiation may name.
  return fmt::format(R"(#include <{2}>
namespace {{
constexpr auto {0}_address();
template <auto kernel>
struct {0}_holder {{
  friend constexpr auto {0}_address() {{ return kernel; }}
}};
template struct {0}_holder<&::{1}>;
}}
constexpr auto {0} = {0}_address();
)",
                     variable, kernel, grain_kernel_header(kernel));
}

}  // namespace kw::frontend
