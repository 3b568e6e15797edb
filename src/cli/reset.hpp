#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <kernway/runtime/reset.hpp>

#include "cli/settings.hpp"

namespace kw::cli {

struct ResetCommand {
  /// By default, all that qualify.
  std::optional<std::string> device;
  Settings settings;
  /// Takes the place of the file's [reset].
  std::optional<ResetOptions> preset;
  /// What the other flags change afterwards.
  std::vector<std::function<void(ResetOptions&)>> changes;
  bool json = false;
};

struct ResetReport {
  std::string device;
  bool is_isolated = false;
  /// Empty if the reset failed.
  std::optional<ResetResult> result;
  /// `healthy`, `closed` or `unhealthy`.
  std::string health;
  std::string error;
};

void execute(const ResetCommand& command);

}  // namespace kw::cli
