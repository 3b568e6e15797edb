// What the command lines of kernway and kernway-silo share. It is all inline, as CLI11 is slow to compile.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <span>
#include <string>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <CLI/CLI.hpp>
#include <kernway/runtime/module.hpp>

#include "cli/numbers.hpp"
#include "cli/settings.hpp"
#include "cli/usage_error.hpp"

namespace kw::cli {

/// In the order of MathMode.
inline constexpr std::array<std::string_view, 3> math_modes = {"strict", "precise", "fast"};

using Handler = std::function<void(const std::string&)>;

/// Adds an option, or a positional argument, that hands its words to `handle`.
inline CLI::Option* add(CLI::App& app, const std::string& name, const std::string& placeholder,
                        const std::string& help, const Handler& handle) {
  const auto handle_all = [name, handle](const CLI::results_t& words) {
    try {
      std::ranges::for_each(words, handle);
    } catch (const UsageError& error) {
      throw UsageError(name.starts_with('-') ? fmt::format("{}: {}", name, error.what()) : error.what());
    }
    return true;
  };
  return app.add_option(name, handle_all, help)->type_name(placeholder);
}

inline void repeatable(CLI::Option* option) { option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll); }

inline std::size_t choose(std::string_view word, std::span<const std::string_view> choices) {
  const auto found = std::ranges::find(choices, word);
  if (found == choices.end()) {
    throw UsageError(fmt::format("'{}' is not one of {}", word, fmt::join(choices, ", ")));
  }
  return found - choices.begin();
}

inline std::string non_empty(const std::string& word) {
  if (word.empty()) throw UsageError("a word of the command line is empty");
  return word;
}

inline std::string parse_device(const std::string& word) {
  const std::size_t colon = non_empty(word).find(':');
  if (colon == std::string::npos) return word;
  return fmt::format("{}:{}", word.substr(0, colon), parse_count(word.substr(colon + 1)));
}

inline void add_compile_options(CLI::App& app, CompileOptions& options) {
  add(app, "--math", "MODE", "strict, precise or fast; by default precise, but a Metal device runs fast",
      [&](auto& word) { options.math = static_cast<MathMode>(choose(word, math_modes)); });
  app.add_flag("--unchecked", options.unchecked, "Leave out the bounds and division checks");
  repeatable(add(app, "-I", "DIR", "Search DIR for included files",
                 [&](auto& word) { options.include_directories.emplace_back(non_empty(word)); }));
  repeatable(add(app, "-D", "NAME[=VALUE]", "Define a macro",
                 [&](auto& word) { options.definitions.push_back(non_empty(word)); }));
}

inline void add_config(CLI::App& app, Settings& settings) {
  add(app, "--config", "FILE.toml", "Read options from a file; flags override it",
      [&](auto& word) { settings.file = non_empty(word); });
}

}  // namespace kw::cli
