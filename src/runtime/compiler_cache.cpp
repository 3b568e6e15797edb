#include "runtime/compiler_cache.hpp"

#include <array>
#include <cstdlib>

#include "base/inputs.hpp"
#include "image/instruction_set.hpp"

namespace kw {
namespace {

// Those that Clang's driver reads, and those that choose the compiler's libraries.
constexpr std::array variables_of_the_compiler{"CPATH",
                                               "CPLUS_INCLUDE_PATH",
                                               "CLANG_NO_DEFAULT_CONFIG",
                                               "KERNWAY_CLANG",
                                               "SDKROOT",
                                               "MACOSX_DEPLOYMENT_TARGET",
                                               "SOURCE_DATE_EPOCH",
                                               "LD_LIBRARY_PATH",
                                               "DYLD_LIBRARY_PATH"};

}  // namespace

CachedCompilation::CachedCompilation(std::span<const std::string> command, const std::string& content) {
  // The command holds the source's path as it was spelled, which messages and __FILE__ repeat.
  for (const std::string& word : command) inputs_key_.add(word);
  inputs_key_.add(Inputs::stamp_of(command.front())).add(content);
  for (const char* name : variables_of_the_compiler) {
    const char* value = std::getenv(name);
    inputs_key_.add(value != nullptr ? std::string("=") + value : "");
  }
  for (const std::string_view set : image::cpu::usable_instruction_sets()) inputs_key_.add(set);
}

// A result is the warnings, a zero, and the output.
std::optional<CompilerOutput> CachedCompilation::find() const {
  const std::optional<std::string> inputs = cache::get(inputs_key_);
  if (!inputs) return std::nullopt;
  const std::optional<std::string> result = cache::get(result_key(Inputs::refresh(*inputs)));
  if (!result) return std::nullopt;
  const std::size_t zero = result->find('\0');
  return CompilerOutput{.output = result->substr(zero + 1), .warnings = result->substr(0, zero)};
}

void CachedCompilation::keep(const std::string& inputs, const CompilerOutput& result) const {
  if (inputs.empty() || result.warnings.find('\0') != std::string::npos) return;
  cache::put(result_key(inputs), result.warnings + '\0' + result.output);
  cache::put(inputs_key_, inputs);
}

cache::Key CachedCompilation::result_key(const std::string& inputs) const {
  return cache::Key("module").add(inputs_key_.digest().view()).add(inputs);
}

}  // namespace kw
