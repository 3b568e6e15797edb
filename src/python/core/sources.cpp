#include "python/core/sources.hpp"

#include <nanobind/stl/string.h>

#include "image/instruction_set.hpp"
#include "python/core/options.hpp"
#include "runtime/program.hpp"

namespace kw::python {
namespace {

/// Empty if the CPU has none that kernels can use.
std::string instruction_set() {
  const auto sets = image::cpu::usable_instruction_sets();
  return sets.empty() ? "" : std::string(sets.front());
}

/// A portable image has native code for every processor of this family.
nb::tuple compile_image(nb::handle given, bool is_portable) {
  const Source source = source_from(given);
  std::vector<std::string> flags{"--emit", "image"};
  if (is_portable) {
    flags.emplace_back("--all-isas");
  } else if (const std::string set = instruction_set(); !set.empty()) {
    flags.insert(flags.end(), {"--isa", set});
  }
  const CompilerOutput compiled = [&] {
    const nb::gil_scoped_release unlocked;
    return run_compiler(source.path, source.options, flags, KW_DETAIL_COMPILER, source.text);
  }();
  return nb::make_tuple(nb::bytes(compiled.output.data(), compiled.output.size()),
                        text_object(compiled.warnings));
}

/// Its kernels, and why those of a CUDA file that it lacks were refused.
nb::tuple open_image(const nb::bytes& image) {
  const auto program = [bytes = std::string(image.c_str(), image.size())]() mutable {
    const nb::gil_scoped_release unlocked;
    return std::make_shared<detail::Program>(std::move(bytes));
  }();
  nb::list kernels;
  for (std::size_t index = 0; index < program->kernel_count(); ++index)
    kernels.append(program->kernel(index));
  nb::dict refusals;
  for (const auto& [name, reason] : program->refused()) refusals[text_object(name)] = text_object(reason);
  return nb::make_tuple(kernels, refusals);
}

}  // namespace

Source source_from(nb::handle source) {
  const nb::bytes text(source.attr("text"));
  Source result{.path = value_from<std::filesystem::path>(source.attr("path"), "path"),
                .text = {{text.c_str(), text.size()}, value_from<bool>(source.attr("is_cuda"), "is_cuda")}};
  read_value(source.attr("gets_kernel_header"), "gets_kernel_header", result.text.gets_kernel_header);
  CompileOptions& options = result.options;
  const auto read_math = [&](nb::handle value) {
    constexpr std::array modes{MathMode::strict, MathMode::precise, MathMode::fast};
    if (!value.is_none()) options.math = modes.at(choice_from(value, "math", {"strict", "precise", "fast"}));
  };
  read_options("a module", source.attr("options"),
               {{"math", read_math},
                {"unchecked", options.unchecked},
                {"include_directories", options.include_directories},
                {"definitions", options.definitions},
                {"kernels", options.kernels}});
  return result;
}

void bind_sources(nb::module_& module) {
  module.def("compile_image", compile_image, nb::arg("source"), nb::arg("is_portable") = false);
  module.def("open_image", open_image);
  module.def("instruction_set", instruction_set);
}

}  // namespace kw::python
