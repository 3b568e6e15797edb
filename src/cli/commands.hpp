#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <kernway/runtime/launch_shape.hpp>
#include <kernway/runtime/module.hpp>

#include "cli/binding.hpp"

namespace kw::cli {

struct RunCommand {
  std::filesystem::path file;
  CompileOptions compile;  ///< Names one kernel.
  std::string device = "auto";
  LaunchShape shape;
  std::vector<Assignment> arguments;
  std::vector<Assignment> saves;
  std::vector<std::string> prints;
  std::uint64_t repeat = 1;
  bool json = false;
};

struct CompileCommand {
  std::filesystem::path file;
  CompileOptions compile;
  std::string emit;
  std::optional<std::string> architecture;
  std::optional<std::filesystem::path> output;
};

struct DevicesCommand {
  bool json = false;
};

void execute(const RunCommand& command);
void execute(const CompileCommand& command);
void execute(const DevicesCommand& command);

}  // namespace kw::cli
