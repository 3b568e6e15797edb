#include "runtime/reset_options.hpp"

#include <array>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <kernway/base/error.hpp>

namespace kw {
namespace {

constexpr std::array<std::string_view, 4> reset_type_names{"soft", "context", "hard", "full"};

}  // namespace

std::string_view to_string(ResetType type) {
  const auto index = static_cast<std::size_t>(type);
  return index < reset_type_names.size() ? reset_type_names.at(index) : "unknown";
}

ResetOptions ResetOptions::soft() { return {}; }

ResetOptions ResetOptions::context() {
  return {.reset_type = ResetType::context, .clear_kernel_cache = true};
}

ResetOptions ResetOptions::hard() {
  return {.reset_type = ResetType::hard,
          .clear_kernel_cache = true,
          .clear_memory_pool = true,
          .timeout = std::chrono::seconds(60)};
}

ResetOptions ResetOptions::full() {
  ResetOptions options = hard();
  options.reset_type = ResetType::full;
  return options;
}

ResetOptions ResetOptions::error_recovery() {
  ResetOptions options = hard();
  options.wait_for_completion = false;
  options.force = true;
  return options;
}

ResetOptions ResetOptions::grain_deactivation() {
  return {.reset_type = ResetType::context, .timeout = std::chrono::seconds(10)};
}

ResetOptions ResetOptions::complete_cleanup() {
  ResetOptions options = full();
  options.force = true;
  return options;
}

ResetOptions ResetOptions::preset(std::string_view name) {
  static constexpr std::array<std::pair<std::string_view, ResetOptions (*)()>, 8> presets{{
      {"default", soft},
      {"soft", soft},
      {"context", context},
      {"hard", hard},
      {"full", full},
      {"error_recovery", error_recovery},
      {"grain_deactivation", grain_deactivation},
      {"complete_cleanup", complete_cleanup},
  }};
  std::string choices;
  for (const auto& [each, make] : presets) {
    if (each == name) return make();
    choices += fmt::format("{}{}", choices.empty() ? "" : ", ", each);
  }
  throw Error(fmt::format("there is no reset preset '{}'; choose from: {}", name, choices));
}

void detail::check_reset_options(const ResetOptions& options, std::string_view prefix) {
  if (options.reset_type > ResetType::full) {
    throw Error(fmt::format("{}reset_type is {}, but must be one of: {}", prefix,
                            static_cast<int>(options.reset_type), fmt::join(reset_type_names, ", ")));
  }
  if (options.timeout <= std::chrono::nanoseconds::zero()) {
    throw Error(fmt::format("{}timeout is {} s, but must be more than 0", prefix,
                            std::chrono::duration<double>(options.timeout).count()));
  }
}

}  // namespace kw
