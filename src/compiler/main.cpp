// kernway-compiler: the one process that holds Clang and LLVM. The library, the command line and
// kernway_add_kernels run it; its options are theirs to rely on, not users'.
#include <algorithm>
#include <iostream>
#include <iterator>
#include <map>
#include <span>
#include <utility>

#include <llvm/Support/thread.h>
#include <CLI/CLI.hpp>
#include <kernway/base/error.hpp>

#include "compiler/steps.hpp"
#include "frontend/precompiled.hpp"
#include "image/cpu_abi.hpp"
#include "ir/names.hpp"
#include "passes/pipeline.hpp"

namespace {

using kw::compiler::Job;

// Clang and the front end recurse as deeply as expressions nest. Pages that are not touched cost nothing.
constexpr unsigned stack_bytes = 512U << 20U;

CLI::IsMember one_of(std::span<const std::string_view> names) {
  return CLI::IsMember(std::vector<std::string>(names.begin(), names.end()));
}

CLI::App& add_command(CLI::App& app, const char* name, const char* description, Job& job) {
  CLI::App& command = *app.add_subcommand(name, description);
  command.add_option("file", job.source.path, "The kernels' source")->required();
  CLI::Option* output = command.add_option("-o", job.output, "The output file");
  command.add_option("--depfile", job.depfile, "Lists the files read, for Make or Ninja")->needs(output);
  return command;
}

void add_compile_options(CLI::App& command, Job& job) {
  command.add_option("--emit", job.emit)
      ->required()
      ->check(CLI::IsMember(
          {"image", "cpp", "ir", "asm", "explanation", "explanation-json", "list", "list-json"}));
  command.add_option("--kernel", job.request.kernels, "Compiles only these")->allow_extra_args(false);
  command.add_option("--instantiate", job.request.instantiations, "Such as scale<float>")
      ->allow_extra_args(false);
  command.add_option("--instances", job.instances_file, "What scan wrote");
  command.add_flag("--grains", job.compiles_grains, "Adds the turns of each grain type to --kernel");
  command.add_option("--isa", job.instruction_sets)
      ->allow_extra_args(false)
      ->check(one_of(kw::image::cpu::instruction_sets));
  std::map<std::string, const kw::codegen::cpu::System*> systems;
  for (const kw::codegen::cpu::System& system : kw::codegen::cpu::systems)
    systems.emplace(system.name, &system);
  const auto set_system = [&job, systems](const std::string& name) { job.system = systems.at(name); };
  command.add_option_function<std::string>("--system", set_system, "Whose native code to make")
      ->check(CLI::IsMember(systems));
  const auto set_math = [&](const std::string& name) {
    job.request.math = kw::ir::from_name<kw::MathMode>(name);
  };
  command.add_option_function<std::string>("--math", set_math)
      ->check(one_of(kw::ir::names_for(kw::MathMode{})));
  command.add_flag("--all-isas", job.all_instruction_sets, "Every one of this kind of processor");
  command.add_flag("--unchecked", job.unchecked, "Leaves out bounds and division checks");
  command.add_option("--lanes", job.cpu.lanes, "Items in a vector")
      ->check(CLI::IsMember({1, 2, 4, 8, 16, 32}));
  command.add_flag("--all-varying", job.cpu.all_varying, "Treats no value as uniform or affine");
  command.add_flag("!--no-line-table", job.cpu.has_line_table,
                   "Leaves out what debuggers and profilers read");
  command.add_option("--explanation-file", job.explanation_file, "Also writes the explanation's JSON there");
  command.add_flag("--with-inputs", job.tells_inputs,
                   "Starts the output with what it depends on, for the cache");
  command.add_option("--dump-after", job.dump_after, "Prints the IR on standard error")
      ->check(one_of(kw::passes::pass_names()));
}

int run(std::span<char*> arguments) {
  Job job;
  const auto separator = std::ranges::find(arguments, std::string_view("--"));
  if (separator != arguments.end()) job.source.clang_flags.assign(separator + 1, arguments.end());

  CLI::App app("Kernway's kernel compiler. Flags after -- go to Clang.");
  app.require_subcommand(1);
  CLI::App& compile = add_command(app, "compile", "Compiles a file's kernels", job);
  add_compile_options(compile, job);
  const auto read_text = [&job](const std::string& language) {
    job.source.text.emplace(std::istreambuf_iterator<char>(std::cin), std::istreambuf_iterator<char>());
    job.source.says_cuda = language == "cuda";
  };
  compile.add_option_function<std::string>("--stdin", read_text, "Has the file's text, in this language")
      ->check(CLI::IsMember({"c++", "cuda"}));
  CLI::App& bundle = *app.add_subcommand("bundle", "Compiles the library's bundle on standard input");
  add_compile_options(bundle, job);
  CLI::App& scan =
      add_command(app, "scan", "Lists the instantiations of a file's kernels that sources use", job);
  scan.add_option("--source", job.scanned_sources)->allow_extra_args(false);
  scan.add_option("--listed", job.listed_sources, "A source whose kernels are compiled too")
      ->allow_extra_args(false);
  scan.get_option("-o")->required();
  const CLI::App& precompile =
      *app.add_subcommand("precompile", "Precompiles standard headers beside this program");
  try {
    app.parse(static_cast<int>(separator - arguments.begin()), arguments.data());
    if (precompile.parsed()) {
      kw::frontend::precompile_standard_headers();
      return 0;
    }
    if (bundle.parsed()) return kw::compiler::compile_bundle(job) ? 0 : 1;
    return (compile.parsed() ? kw::compiler::compile(job) : kw::compiler::scan(job)) ? 0 : 1;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const kw::CompileError& error) {
    std::cerr << error.what() << '\n';
  } catch (const std::exception& error) {
    std::cerr << job.source.path << ": error: " << error.what() << '\n';
  }
  return 1;
}

}  // namespace

int main(int count, char** arguments) {
  int status = 1;
  llvm::thread(std::optional(stack_bytes), [&] {
    status = run({arguments, static_cast<std::size_t>(count)});
  }).join();
  return status;
}
