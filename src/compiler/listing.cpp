#include "compiler/listing.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/Regex.h>

namespace kw::compiler {
namespace {

using frontend::FoundKernel;

struct Obstacle {
  std::string file;
  unsigned line = 0;
  std::string message;
};

/// The front end and the passes both write FILE:LINE:COLUMN: error: MESSAGE.
Obstacle obstacle_of(const FoundKernel& kernel) {
  static const llvm::Regex form("^(.*):([0-9]+):[0-9]+: error: (.*)$", llvm::Regex::Newline);
  llvm::SmallVector<llvm::StringRef> parts;
  if (!form.match(kernel.refusal, &parts))
    return {kernel.file, kernel.line, llvm::StringRef(kernel.refusal).split('\n').first.str()};
  return {parts[1].str(), static_cast<unsigned>(std::stoul(parts[2].str())), parts[3].str()};
}

const char* status_of(const FoundKernel& kernel) {
  if (!kernel.refusal.empty()) return "refused";
  return kernel.is_template ? "template" : "ready";
}

std::string type_of(const ir::Parameter& parameter) {
  const std::string type = (parameter.is_const ? "const " : "") + parameter.layout.name;
  if (parameter.fixed_length != 0) return fmt::format("{}[{}]", type, parameter.fixed_length);
  return parameter.is_buffer ? type + "*" : type;
}

/// Calls `visit` with each kernel and its parameters, which only a ready one has.
template <class Visit>
void for_each_found(const frontend::Translation& translation, Visit visit) {
  auto lowered = translation.module.functions.begin();
  for (const FoundKernel& kernel : translation.found)
    visit(kernel, kernel.is_lowered() ? (lowered++)->parameters : std::vector<ir::Parameter>{});
}

std::string valid_text(const std::string& text) {
  return llvm::json::isUTF8(text) ? text : llvm::json::fixUTF8(text);
}

}  // namespace

std::string list_as_text(const frontend::Translation& translation) {
  std::string text;
  for_each_found(translation, [&](const FoundKernel& kernel, const std::vector<ir::Parameter>& parameters) {
    text += fmt::format("{:<9}{}:{}: {}", status_of(kernel), kernel.file, kernel.line, kernel.name);
    // An overload's name has the types already.
    if (kernel.is_lowered() && kernel.name.ends_with(')')) text += " takes ";
    std::vector<std::string> declared;
    std::vector<std::string> variables;
    for (const ir::Parameter& parameter : parameters)
      (parameter.is_variable() ? variables : declared).push_back(type_of(parameter) + " " + parameter.name);
    if (kernel.is_lowered()) text += fmt::format("({})", fmt::join(declared, ", "));
    if (!variables.empty()) text += fmt::format(" with {}", fmt::join(variables, ", "));
    if (!kernel.refusal.empty()) {
      const Obstacle obstacle = obstacle_of(kernel);
      text += fmt::format("\n           {}:{}: {}", obstacle.file, obstacle.line, obstacle.message);
    } else if (kernel.is_template) {
      text += "<...>";
    }
    text += '\n';
  });
  return text;
}

std::string list_as_json(const frontend::Translation& translation) {
  using llvm::json::Object;
  llvm::json::Array kernels;
  for_each_found(translation, [&](const FoundKernel& kernel, const std::vector<ir::Parameter>& parameters) {
    llvm::json::Array declared;
    llvm::json::Array variables;
    for (const ir::Parameter& parameter : parameters) {
      (parameter.is_variable() ? variables : declared)
          .push_back(Object{{"name", valid_text(parameter.name)}, {"type", valid_text(type_of(parameter))}});
    }
    llvm::json::Value reason = nullptr;
    if (!kernel.refusal.empty()) {
      const Obstacle obstacle = obstacle_of(kernel);
      reason = Object{{"file", valid_text(obstacle.file)},
                      {"line", obstacle.line},
                      {"message", valid_text(obstacle.message)}};
    }
    kernels.push_back(Object{{"name", valid_text(kernel.name)},
                             {"file", valid_text(kernel.file)},
                             {"line", kernel.line},
                             {"status", status_of(kernel)},
                             {"parameters", std::move(declared)},
                             {"variables", std::move(variables)},
                             {"obstacle", std::move(reason)}});
  });
  std::string text;
  llvm::raw_string_ostream(text) << llvm::json::Value(std::move(kernels));
  return text;
}

std::string passed_over_warning(const FoundKernel& kernel) {
  const Obstacle obstacle = obstacle_of(kernel);
  return fmt::format("{}:{}: warning: kernel '{}' is passed over: {}\n", obstacle.file, obstacle.line,
                     kernel.name, obstacle.message);
}

}  // namespace kw::compiler
