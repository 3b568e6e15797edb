#include <fmt/core.h>

#include "base/files.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/usage_error.hpp"
#include "runtime/compiler_client.hpp"

namespace kw::cli {

void execute(const CompileCommand& command) {
  if (command.output) {
    if (is_same_path(*command.output, command.file)) {
      throw UsageError(fmt::format("-o would overwrite the source file '{}'", command.file.string()));
    }
    check_writable(*command.output);
  }
  std::vector<std::string> flags = {"--emit", command.emit};
  if (command.architecture) flags.insert(flags.end(), {"--isa", *command.architecture});

  const CompilerOutput result = run_compiler(command.file, command.compile, flags);
  write_diagnostics(result.warnings);
  if (command.output) {
    write_file_atomically(*command.output, result.output);
  } else {
    write_output(result.output);
  }
}

}  // namespace kw::cli
