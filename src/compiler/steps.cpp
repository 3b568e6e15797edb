#include "compiler/steps.hpp"

#include <algorithm>
#include <filesystem>
#include <functional>
#include <iostream>
#include <set>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/ADT/StringRef.h>
#include <kernway/base/error.hpp>

#include "base/files.hpp"
#include "compiler/embedding.hpp"
#include "compiler/explain.hpp"
#include "compiler/listing.hpp"
#include "image/bundle.hpp"
#include "image/image.hpp"
#include "ir/link.hpp"
#include "ir/text.hpp"
#include "passes/pipeline.hpp"

namespace kw::compiler {
namespace {

using codegen::cpu::Target;

std::string escape_for_make(const std::filesystem::path& path) {
  std::string escaped;
  for (const char c : std::filesystem::absolute(path).string()) {
    if (c == ' ' || c == '#') escaped += '\\';
    escaped.append(c == '$' ? 2 : 1, c);
  }
  return escaped;
}

void write_depfile(const Job& job, const std::vector<std::string>& files_read) {
  if (job.depfile.empty()) return;
  std::set<std::string> prerequisites;
  // Clang's paths to the C++ library climb out of symbolic links, which build tools would cancel wrongly.
  for (const std::filesystem::path path : files_read) {
    const bool climbs = path.lexically_normal() != path;
    prerequisites.insert(escape_for_make(climbs ? std::filesystem::weakly_canonical(path) : path));
  }
  write_file_atomically(
      job.depfile, fmt::format("{}: {}\n", escape_for_make(job.output), fmt::join(prerequisites, " \\\n  ")));
}

void write_output(const Job& job, std::string_view bytes) {
  if (!job.output.empty()) return write_file_atomically(job.output, bytes);
  if (!(std::cout << bytes << std::flush)) throw Error("cannot write to standard output");
}

std::vector<Target> targets_of(const Job& job) {
  std::vector<Target> targets;
  targets.reserve(job.instruction_sets.size());
  for (const std::string& name : job.instruction_sets) targets.push_back(codegen::cpu::target_named(name));
  if (targets.empty()) {
    targets = job.emit == "cpp" || job.all_instruction_sets ? codegen::cpu::native_targets()
                                                            : std::vector{codegen::cpu::host_target()};
  }
  for (Target& target : targets) target.system = job.system;
  return targets;
}

std::string generate(const Job& job, const frontend::Translation& translation,
                     const std::vector<ir::SourceFile>& quotable_files, const ir::Module& for_checker) {
  const ir::Module& module = translation.module;
  if (job.emit == "list") return list_as_text(translation);
  if (job.emit == "list-json") return list_as_json(translation);
  if (job.emit == "ir") return ir::print(module);
  const std::vector<Target> targets = targets_of(job);
  Explained explained{quotable_files, module.functions, targets.back().name};
  codegen::cpu::Options options = job.cpu;
  options.explanations = &explained.explanations;
  // Its tables would be longer than the instructions.
  options.has_line_table &= job.emit != "asm";
  std::vector<std::string> outputs;
  outputs.reserve(targets.size());
  for (const Target& target : targets) {
    outputs.push_back((job.emit == "asm" ? codegen::cpu::compile_assembly : codegen::cpu::compile_library)(
        module, target, options));
  }
  if (!job.explanation_file.empty()) write_file_atomically(job.explanation_file, explain_as_json(explained));
  if (job.emit == "explanation") return explain_as_text(explained);
  if (job.emit == "explanation-json") return explain_as_json(explained);
  if (job.emit == "asm") return fmt::format("{}", fmt::join(outputs, "\n"));

  const std::string text = ir::print(module);
  const std::string checker_text = ir::print(for_checker);
  image::Image image{.ir = text, .checker_ir = checker_text};
  for (std::size_t i = 0; i < targets.size(); ++i) image.native.push_back({targets[i].name, outputs[i]});
  for (const frontend::FoundKernel& kernel : translation.found) {
    if (!kernel.refusal.empty())
      image.refused.push_back({kernel.name, llvm::StringRef(kernel.refusal).rtrim('\n')});
  }
  return job.emit == "cpp"
             ? embedding_source(job.source, translation, job.request.math.value_or(MathMode::precise),
                                image::encode(image))
             : image::encode(image);
}

passes::Options pass_options(const Job& job) {
  return {.checked = !job.unchecked, .keeps_warps_in_step = job.source.is_cuda()};
}

/// Takes out the kernels that a pass refuses, which would stop the others.
void pass_over_unlowerable(const Job& job, frontend::Translation& translation) {
  ir::Module& module = translation.module;
  std::vector<ir::Function> kernels;
  std::ranges::copy_if(module.functions, std::back_inserter(kernels), &ir::Function::is_kernel);
  std::erase_if(module.functions, std::mem_fn(&ir::Function::is_kernel));
  const ir::Module callees = module;
  auto next = kernels.begin();
  for (frontend::FoundKernel& found : translation.found) {
    if (!found.is_lowered()) continue;
    ir::Function& kernel = *next++;
    ir::Module alone = callees;
    alone.functions.push_back(kernel);
    try {
      passes::lower(alone, pass_options(job));
      module.functions.push_back(std::move(kernel));
    } catch (const CompileError& error) {
      found.refusal = error.what();
    }
  }
}

/// Returns the kernels' form for the checker, if the job makes an image.
ir::Module lower_kernels(const Job& job, ir::Module& module) {
  passes::Options options = pass_options(job);
  options.after_pass = [&](std::string_view pass, const ir::Module& so_far) {
    if (pass == job.dump_after) std::cerr << ir::print(so_far);
  };
  ir::Module for_checker;
  passes::lower(module, options, job.emit == "image" || job.emit == "cpp" ? &for_checker : nullptr);
  return for_checker;
}

/// Passes seldom refuse a kernel, so only then is each tried alone.
ir::Module lower_those_that_can_be(const Job& job, frontend::Translation& translation) {
  ir::Module original = translation.module;
  try {
    return lower_kernels(job, translation.module);
  } catch (const CompileError&) {
    translation.module = std::move(original);
  }
  pass_over_unlowerable(job, translation);
  return lower_kernels(job, translation.module);
}

/// Warns of each refused kernel. If none is left, they are errors and it returns false.
bool report_refusals(const frontend::Translation& translation) {
  const bool has_any = std::ranges::any_of(translation.found, &frontend::FoundKernel::is_lowered);
  bool is_usable = true;
  for (const frontend::FoundKernel& kernel : translation.found) {
    if (kernel.refusal.empty()) continue;
    std::cerr << (has_any ? passed_over_warning(kernel) : kernel.refusal);
    is_usable = has_any;
  }
  return is_usable;
}

}  // namespace

bool compile(const Job& job) {
  frontend::Request request = job.request;
  request.needs_linkage = job.emit == "cpp";
  const bool lists = job.emit.starts_with("list");
  request.passes_over_refused = lists || (job.source.is_cuda() && request.kernels.empty());
  request.takes_only_named = job.compiles_grains;
  if (job.compiles_grains)
    std::ranges::move(frontend::grain_kernels(job.source), std::back_inserter(request.kernels));
  std::istringstream instances(job.instances_file.empty() ? "" : read_file(job.instances_file));
  for (std::string name; std::getline(instances, name);) request.instantiations.push_back(name);

  std::optional<frontend::Translation> translation = frontend::translate(job.source, request);
  if (!translation) return false;
  for (const auto& [name, text] : job.linked) ir::link(translation->module, ir::parse(text), name);
  const std::vector<ir::SourceFile> quotable_files = translation->module.files;
  const ir::Module for_checker = request.passes_over_refused ? lower_those_that_can_be(job, *translation)
                                                             : lower_kernels(job, translation->module);
  if (!lists && !report_refusals(*translation)) return false;
  const std::string result = generate(job, *translation, quotable_files, for_checker);
  translation->inputs.add_running_program();
  write_output(job, job.tells_inputs ? with_inputs(translation->inputs.encode(), result) : result);
  write_depfile(job, translation->files_read);
  return true;
}

bool compile_bundle(Job job) {
  std::ostringstream input;
  input << std::cin.rdbuf();
  image::Bundle bundle = image::decode_bundle(input.view());
  job.source = {.path = image::Bundle::main_source, .bundled = std::move(bundle.sources)};
  job.linked = std::move(bundle.functions);
  return compile(job);
}

bool scan(const Job& job) {
  const frontend::Scan found = frontend::scan(job.source, job.scanned_sources, job.listed_sources);
  std::string list;
  for (const std::string& name : found.instantiations) list += name + '\n';
  // An untouched list spares the kernels a rebuild when only the program that launches them has changed.
  if (!std::filesystem::exists(job.output) || read_file(job.output) != list) write_output(job, list);
  write_depfile(job, found.files_read);
  return true;
}

}  // namespace kw::compiler
