#include "cli/silo/grain_files.hpp"

#include <algorithm>
#include <fstream>

#include <fmt/format.h>

#include "base/files.hpp"
#include "cli/usage_error.hpp"
#include "grains/store/schema_text.hpp"
#include "image/image.hpp"

namespace kw::cli {
namespace {

bool is_image_file(const std::filesystem::path& file) {
  // Looking into a pipe would take its first bytes from the compiler.
  std::error_code unknown;
  if (!std::filesystem::is_regular_file(file, unknown)) return false;
  std::string start(64, '\0');
  std::ifstream(file, std::ios::binary).read(start.data(), static_cast<std::streamsize>(start.size()));
  return image::starts_like_image(start);
}

std::vector<detail::GrainType> types_in_file(const std::filesystem::path& file, const SiloCommand& command) {
  std::string image = is_image_file(file) ? read_file(file) : detail::compile_grains(file, command.source);
  try {
    std::vector<detail::GrainType> types = detail::grain_types_in(Module::from_image(std::move(image)));
    if (types.empty()) throw Error("it has no grain type; name the instance of a template with --grain");
    return types;
  } catch (const Error& error) {
    throw Error(fmt::format("cannot serve '{}': {}", file.string(), error.what()));
  }
}

}  // namespace

std::vector<detail::GrainType> load_grain_types(const SiloCommand& command) {
  const auto sources = std::ssize(command.files) - std::ranges::count_if(command.files, is_image_file);
  if (sources == 0 && !command.flag_for_source.empty())
    throw UsageError(
        fmt::format("{} is for source, but every FILE is a compiled image", command.flag_for_source));
  if (sources > 1 && !command.source.instances.empty())
    throw UsageError("--grain needs a single source file; write one that includes the others");

  std::vector<detail::GrainType> types;
  for (const std::filesystem::path& file : command.files) {
    for (detail::GrainType& type : types_in_file(file, command)) {
      if (!command.only.empty() && std::ranges::count(command.only, type.schema.name) == 0) continue;
      const auto known = std::ranges::find_if(
          types, [&](const auto& other) { return other.schema.name == type.schema.name; });
      if (known == types.end()) {
        types.push_back(std::move(type));
      } else if (known->kernel.name() != type.kernel.name() ||
                 detail::spell_schema(known->schema) != detail::spell_schema(type.schema)) {
        throw Error(fmt::format("'{}' and an earlier file have different types with the grain_name {:?}",
                                file.string(), type.schema.name));
      }
    }
  }
  for (const std::string& name : command.only) {
    if (std::ranges::none_of(types, [&](const auto& type) { return type.schema.name == name; }))
      throw UsageError(fmt::format("--only: no type of these files has the grain_name {:?}", name));
  }
  return types;
}

}  // namespace kw::cli
