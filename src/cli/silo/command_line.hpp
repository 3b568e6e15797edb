#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <kernway/cluster/server.hpp>
#include <kernway/grains/grains.hpp>

#include "cli/settings.hpp"
#include "grains/grain_type.hpp"

namespace kw::cli {

struct SiloCommand {
  std::vector<std::filesystem::path> files;
  /// Grain names. None means all.
  std::vector<std::string> only;
  detail::GrainCompileOptions source;
  /// One of the flags that were given and that only matter to source. Empty if there is none.
  std::string flag_for_source;
  SiloServerOptions server;
  GrainOptions grains;
  std::chrono::nanoseconds database_timeout = std::chrono::minutes(1);
  std::string device = "auto";
  Settings settings;
  bool until_stdin_closes = false;
  bool json = false;
};

/// Also reads the token and the environment, and checks the options. Answers --help itself, and then returns
/// nothing. Throws UsageError, or kw::Error for the token's file.
std::optional<SiloCommand> parse_silo_command(int argc, const char* const* argv);

}  // namespace kw::cli
