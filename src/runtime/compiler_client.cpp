#include "runtime/compiler_client.hpp"

#include <cstring>
#include <vector>

#include <fmt/format.h>
#include <kernway/base/error.hpp>

#include "base/helper_programs.hpp"
#include "base/inputs.hpp"
#include "base/process.hpp"
#include "runtime/compiler_cache.hpp"

namespace kw {
namespace {

namespace fs = std::filesystem;

constexpr int exit_status_of_bad_source = 1;

// Keeps a path from being read as an option or as a response file.
std::string as_operand(const fs::path& path) {
  const std::string text = path.string();
  return text.starts_with('-') || text.starts_with('@') ? "./" + text : text;
}

const char* name_of(MathMode mode) {
  return mode == MathMode::strict ? "strict" : mode == MathMode::fast ? "fast" : "precise";
}

std::string without_final_newline(std::string text) {
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

}  // namespace

CompilerOutput run_compiler(const fs::path& source, const CompileOptions& options,
                            std::span<const std::string> flags, const fs::path& packaged,
                            const std::optional<SourceText>& text) {
  std::vector<std::string> command{
      find_helper_program("kernway-compiler", "KERNWAY_COMPILER", packaged).string(), "compile",
      as_operand(source), "--with-inputs"};
  if (options.math) command.insert(command.end(), {"--math", name_of(*options.math)});
  if (text) command.insert(command.end(), {"--stdin", text->is_cuda ? "cuda" : "c++"});
  if (options.unchecked) command.emplace_back("--unchecked");
  for (const std::string& kernel : options.kernels) command.insert(command.end(), {"--kernel", kernel});
  command.insert(command.end(), flags.begin(), flags.end());
  command.emplace_back("--");
  if (text && text->gets_kernel_header) command.insert(command.end(), {"-include", "kernway/kernel.hpp"});
  // An empty -I or -D would take the next word as its value.
  for (const fs::path& folder : options.include_directories) {
    command.push_back("-I" + (folder.empty() ? "." : as_operand(folder)));
  }
  for (const std::string& definition : options.definitions) {
    if (definition.empty()) throw Error("a definition must be NAME or NAME=VALUE, but one is empty");
    command.push_back("-D" + definition);
  }

  const CachedCompilation cached(command, text ? text->text : digest_of_file(source).value_or(""));
  if (std::optional<CompilerOutput> known = cached.find()) return std::move(*known);

  ProcessResult result = run_process(command, text ? std::string_view(text->text) : "");
  if (result.succeeded()) {
    const std::string inputs = take_inputs(result.output);
    CompilerOutput compiled{std::move(result.output), std::move(result.errors)};
    cached.keep(inputs, compiled);
    return compiled;
  }
  throw_compiler_failure(command.front(), source.string(), std::move(result));
}

void throw_compiler_failure(const std::string& compiler, std::string_view source, ProcessResult result) {
  const std::string errors = without_final_newline(std::move(result.errors));
  if (result.signal == 0 && result.exit_status == exit_status_of_bad_source) throw CompileError(errors);
  const std::string ending = result.signal != 0 ? fmt::format("was ended by signal {} ({})", result.signal,
                                                              ::strsignal(result.signal))
                                                : fmt::format("exited with status {}", result.exit_status);
  throw Error(fmt::format("{} {} while compiling '{}'{}{}", compiler, ending, source,
                          errors.empty() ? "" : ":\n", errors));
}

}  // namespace kw
