#include <kernway/runtime/module.hpp>

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <kernway/base/error.hpp>

#include "image/instruction_set.hpp"
#include "ir/report.hpp"
#include "runtime/access.hpp"
#include "runtime/arguments.hpp"
#include "runtime/compiler_client.hpp"
#include "runtime/program.hpp"
#include "runtime/reflection.hpp"

namespace kw {
namespace {

bool same_but_for_spaces(std::string one, std::string other) {
  std::erase(one, ' ');
  std::erase(other, ' ');
  return one == other;
}

}  // namespace

const std::string& Kernel::name() const noexcept { return state_->function.name; }

std::span<const ir::Parameter> parameters_of(const Kernel& kernel) {
  return detail::Access::state(kernel)->function.parameters;
}

KernelError describe_caught(const Kernel& kernel, detail::Caught caught) {
  const detail::KernelState& state = *detail::Access::state(kernel);
  return ir::describe_caught(state.program.module(), state.function,
                             {caught.site, caught.index, caught.count});
}

Module::Module(const std::filesystem::path& source, const CompileOptions& options,
               const char* packaged_compiler) {
  // The compiler makes one kernel of a name that is given twice, which would shift the later ones.
  CompileOptions distinct = options;
  for (const std::string& name : options.kernels) {
    const auto is_same = [&](const std::string& other) { return same_but_for_spaces(name, other); };
    if (std::ranges::none_of(requested_names_, is_same)) requested_names_.push_back(name);
  }
  distinct.kernels = requested_names_;

  std::vector<std::string> flags{"--emit", "image"};
  if (const auto sets = image::cpu::usable_instruction_sets(); !sets.empty()) {
    flags.insert(flags.end(), {"--isa", std::string(sets.front())});
  }
  CompilerOutput compiled = run_compiler(source, distinct, flags, packaged_compiler);
  program_ = std::make_shared<detail::Program>(std::move(compiled.output));
  warnings_ = std::move(compiled.warnings);
  if (requested_names_.size() != program_->kernel_count()) requested_names_.clear();
}

Module Module::from_image(std::string image) {
  Module module;
  module.program_ = std::make_shared<detail::Program>(std::move(image));
  return module;
}

Kernel Module::kernel(std::string_view name) const {
  for (std::size_t index = 0; index < requested_names_.size(); ++index) {
    if (same_but_for_spaces(requested_names_[index], std::string(name))) return program_->kernel(index);
  }
  std::vector<Kernel> matches;
  std::string names;
  for (const Kernel& kernel : kernels()) {
    if (same_but_for_spaces(kernel.name(), std::string(name))) matches.push_back(kernel);
    names += (names.empty() ? "" : ", ") + kernel.name();
  }
  if (matches.size() == 1) return matches.front();
  if (matches.size() > 1) {
    throw Error(
        fmt::format("the module has {} kernels named '{}'; give them different names", matches.size(), name));
  }
  for (const image::RefusedKernel& refused : program_->refused()) {
    if (same_but_for_spaces(std::string(refused.name), std::string(name)))
      throw CompileError(std::string(refused.reason));
  }
  throw Error(fmt::format(
      "the module has no kernel '{}'; it has {}{}", name, names.empty() ? "none" : names,
      name.ends_with('>') ? "; to instantiate a template, name it in CompileOptions::kernels" : ""));
}

UntypedBuffer Module::variable_bytes(std::string_view name, detail::TypeSummary element) const {
  std::map<std::string_view, const ir::Parameter*> all;
  for (const ir::Function& kernel : program_->module().functions) {
    for (const ir::Parameter& parameter : kernel.parameters) {
      if (parameter.is_variable()) all.emplace(parameter.variable, &parameter);
    }
  }
  std::vector<std::string_view> names;
  std::vector<const ir::Parameter*> matches;
  for (const auto& [qualified, parameter] : all) {
    names.push_back(qualified);
    if (qualified == name || (parameter->name == name && !all.contains(name))) matches.push_back(parameter);
  }
  if (matches.size() != 1) {
    throw Error(fmt::format("the module's kernels use {} variable '{}'; they use {}",
                            matches.empty() ? "no" : "more than one", name,
                            names.empty() ? "none" : fmt::to_string(fmt::join(names, ", "))));
  }
  const ir::Parameter& found = *matches.front();
  if (!detail::is_element_of(element, found.layout))
    throw Error(
        fmt::format("variable '{}' holds {}, not the type that was asked for", name, found.layout.name));
  return program_->variable(found);
}

std::vector<Kernel> Module::kernels() const {
  std::vector<Kernel> kernels;
  kernels.reserve(program_->kernel_count());
  for (std::size_t index = 0; index < program_->kernel_count(); ++index)
    kernels.push_back(program_->kernel(index));
  return kernels;
}

}  // namespace kw
