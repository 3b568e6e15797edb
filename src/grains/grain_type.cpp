#include "grains/grain_type.hpp"

#include <algorithm>
#include <sstream>
#include <utility>

#include <fmt/format.h>
#include <kernway/base/error.hpp>

#include "grains/turn_parameters.hpp"
#include "image/instruction_set.hpp"
#include "runtime/access.hpp"
#include "runtime/compiler_client.hpp"
#include "runtime/program.hpp"
#include "runtime/reflection.hpp"

namespace kw::detail {
namespace {

constexpr std::string_view turn_kernel_prefix = "kw::detail::take_turns<";
constexpr std::string_view defaults_kernel_prefix = "kw::detail::make_defaults<";

const ir::Layout& catalog_part(const Kernel& take_turns, std::string_view name) {
  const std::vector<ir::Field>& parts = parameters_of(take_turns)[turn_parameter::catalog].layout.fields;
  const auto found = std::ranges::find(parts, name, &ir::Field::name);
  if (found == parts.end()) throw Error("this grain type was compiled by another Kernway; compile it again");
  return found->layout;
}

/// From a name such as `Spelling<104, 105>`.
std::string text_spelled_by(const ir::Layout& spelling) {
  std::istringstream numbers(spelling.name.substr(spelling.name.rfind('<') + 1));
  std::string text;
  for (int byte = 0; numbers >> byte; numbers.ignore()) text += static_cast<char>(byte);
  return text;
}

}  // namespace

GrainType::GrainType(const Kernel& take_turns)
    : kernel(take_turns),
      schema(schema_of(text_spelled_by(layouts_in(catalog_part(take_turns, "name")).at(0)), take_turns)),
      key(parameters_of(take_turns)[turn_parameter::keys].layout),
      events(layouts_in(catalog_part(take_turns, "events"))) {
  for (ir::Layout& reply : layouts_in(catalog_part(take_turns, "replies")))
    replies.push_back(reply.name == "kw::detail::NoReply" ? std::nullopt : std::optional(std::move(reply)));
}

std::string compile_grains(const std::filesystem::path& source, const GrainCompileOptions& options) {
  CompileOptions compile = options.compile;
  compile.kernels.clear();
  for (const std::string& instance : options.instances) {
    for (const std::string_view prefix : {turn_kernel_prefix, defaults_kernel_prefix})
      compile.kernels.push_back(fmt::format("{}{}>", prefix, instance));
  }
  std::vector<std::string> flags{"--emit", "image"};
  if (options.finds_types) flags.emplace_back("--grains");
  if (options.is_portable) {
    flags.emplace_back("--all-isas");
  } else if (const auto sets = image::cpu::usable_instruction_sets(); !sets.empty()) {
    flags.insert(flags.end(), {"--isa", std::string(sets.front())});
  }
  return run_compiler(source, compile, flags, options.packaged_compiler, options.text).output;
}

std::vector<GrainType> grain_types_in(const Module& module) {
  std::vector<GrainType> types;
  for (const Kernel& kernel : module.kernels()) {
    if (!kernel.name().starts_with(turn_kernel_prefix)) continue;
    GrainType added(kernel);
    for (const GrainType& known : types) {
      if (known.schema.name != added.schema.name) continue;
      throw Error(fmt::format("both {} and {} have the grain_name {:?}; give each its own",
                              known.schema.state.name, added.schema.state.name, added.schema.name));
    }
    types.push_back(std::move(added));
  }
  return types;
}

Kernel defaults_kernel_of(const GrainType& type, const Module& module) {
  return module.kernel(std::string(defaults_kernel_prefix) +
                       type.kernel.name().substr(turn_kernel_prefix.size()));
}

Kernel kernel_that_shows(const GrainType& type, const ir::Layout& layout) {
  struct Showing {
    Showing(const Kernel& lender, const ir::Layout& layout)
        : lender(lender), state{Access::state(lender)->program, 0, function} {
      function.parameters.push_back({.layout = layout});
    }

    Kernel lender;
    ir::Function function;
    KernelState state;
  };
  const auto showing = std::make_shared<const Showing>(type.kernel, layout);
  return Access::make<Kernel>(std::shared_ptr<const KernelState>(showing, &showing->state));
}

}  // namespace kw::detail
