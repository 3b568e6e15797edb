#include "algorithms/engine/compiling.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <unordered_map>

#include <fmt/format.h>

#include "algorithms/engine/kernel_sources.hpp"
#include "base/cache.hpp"
#include "base/files.hpp"
#include "base/helper_programs.hpp"
#include "base/inputs.hpp"
#include "image/bundle.hpp"
#include "image/instruction_set.hpp"
#include "ir/names.hpp"
#include "runtime/compiler_client.hpp"
#include "runtime/lock.hpp"

namespace kw::detail {
namespace {

void add_with_includes(image::Bundle& bundle, std::string_view name, std::string_view text) {
  if (!bundle.sources.emplace(name, text).second) return;
  for (const KernelSource& source : kernel_sources()) {
    if (text.find(fmt::format("#include \"{}\"", source.path)) != std::string_view::npos)
      add_with_includes(bundle, source.path, source.text);
  }
}

std::string bundle_of(const Instance& instance) {
  image::Bundle bundle;
  add_with_includes(bundle, image::Bundle::main_source, instance.source);
  for (std::size_t i = 0; i < instance.linked.size(); ++i)
    bundle.functions[Instance::linked_name(i)] = *instance.linked[i];
  return image::encode(bundle);
}

std::string find_compiler(const char* packaged) {
  try {
    return find_helper_program("kernway-compiler", "KERNWAY_COMPILER", packaged);
  } catch (const Error& error) {
    throw Error(fmt::format("an algorithm needs Kernway's compiler, or its kernel in KERNWAY_KERNEL_DIR: {}",
                            error.what()));
  }
}

std::string compile_bundle(const std::string& bundle, MathMode math, bool for_all_processors,
                           const char* packaged) {
  const std::string compiler = find_compiler(packaged);
  std::vector<std::string> command{compiler, "bundle", "--emit",
                                   "image",  "--math", std::string(ir::name_of(math))};
  if (for_all_processors) {
    command.emplace_back("--all-isas");
  } else if (const auto sets = image::cpu::usable_instruction_sets(); !sets.empty()) {
    command.insert(command.end(), {"--isa", std::string(sets.front())});
  }
  cache::Key key("algorithm");
  key.add(Inputs::stamp_of(compiler)).add(command.back()).add(bundle);
  if (std::optional<std::string> known = cache::get(key)) return std::move(*known);

  ProcessResult result = run_process(command, bundle);
  if (!result.succeeded()) throw_compiler_failure(compiler, "an algorithm", std::move(result));
  cache::put(key, result.output);
  return std::move(result.output);
}

Module module_for(const Instance& instance, const char* packaged) {
  const std::string bundle = bundle_of(instance);
  const char* folder = std::getenv("KERNWAY_KERNEL_DIR");
  if (folder == nullptr || *folder == '\0')
    return Module::from_image(compile_bundle(bundle, instance.math, false, packaged));

  const auto file = std::filesystem::path(folder) / (digest_of(KERNWAY_VERSION + bundle).hex() + ".image");
  std::error_code ignored;
  if (!std::filesystem::exists(file, ignored)) {
    const std::string image = compile_bundle(bundle, instance.math, true, packaged);
    std::filesystem::create_directories(folder, ignored);
    write_file_atomically(file, image);
  }
  try {
    return Module::from_image(read_file(file));
  } catch (const Error& error) {
    throw Error(fmt::format("cannot use '{}' of KERNWAY_KERNEL_DIR: {}", file.string(), error.what()));
  }
}

}  // namespace

Kernel kernel_for(const Instance& instance, const char* packaged_compiler) {
  // Never destroyed, since an algorithm may run at exit.
  static auto& known = *new std::unordered_map<std::string, Kernel>;
  {
    const Lock lock = lock_runtime();
    if (const auto found = known.find(instance.source); found != known.end()) return found->second;
  }
  const Kernel fresh = module_for(instance, packaged_compiler).kernels().at(0);
  const Lock lock = lock_runtime();
  return known.try_emplace(instance.source, fresh).first->second;
}

}  // namespace kw::detail
