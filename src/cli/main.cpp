#include <unistd.h>

#include <string>
#include <vector>

#include <fmt/format.h>

#include "base/helper_programs.hpp"
#include "cli/command_line.hpp"
#include "cli/program.hpp"
#include "cli/signals.hpp"
#include "platform/descriptor.hpp"

namespace kw::cli {
namespace {

const char* crash_advice(const Command& command) {
  const KernelCommand* run = std::get_if<RunCommand>(&command);
  if (run == nullptr) run = std::get_if<VerifyCommand>(&command);
  if (run != nullptr && run->compile.unchecked) {
    return "; run the kernel without --unchecked to find the bad access or division";
  }
  return std::holds_alternative<DevicesCommand>(command) ? "; if a plug-in did it, --no-plugins helps" : "";
}

int run_command(const Command& command) {
  return run_supervised(
      [&] {
        set_plugin_folder(KERNWAY_PLUGIN_FOLDER_FROM_COMMAND);
        std::visit([](const auto& chosen) { execute(chosen); }, command);
        return 0;
      },
      crash_advice(command));
}

/// The helper becomes this process, so that signals and the process id are the silo's own.
[[noreturn]] void hand_over_to_silo(std::span<char*> arguments) {
  if (!KERNWAY_HAS_CLUSTER)
    throw Error("this Kernway was built without clusters; build it with -DKERNWAY_BUILD_CLUSTER=ON");
  std::string program = find_helper_program("kernway-silo", "KERNWAY_SILO", KERNWAY_SILO_PATH);
  std::vector<char*> words{program.data()};
  words.insert(words.end(), arguments.begin(), arguments.end());
  words.push_back(nullptr);
  ::execv(program.c_str(), words.data());
  throw Error(fmt::format("cannot run '{}': {}", program, system_message()));
}

}  // namespace
}  // namespace kw::cli

int main(int argc, char** argv) {
  using namespace kw::cli;
  return run_program([&] {
    if (argc > 1 && std::string_view(argv[1]) == "silo") hand_over_to_silo({argv + 2, argv + argc});
    const std::optional<Command> command = parse_command_line(argc, argv);
    return command ? run_command(*command) : 0;
  });
}
