#include "base/helper_programs.hpp"

#include <cstdlib>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <kernway/base/error.hpp>

#include "platform/process.hpp"

namespace kw {
namespace {

namespace fs = std::filesystem;

// Never freed, as threads may look for a program while the process exits.
const fs::path* carried_folder = nullptr;

bool is_file(const fs::path& path) {
  std::error_code unreadable;
  return fs::is_regular_file(path, unreadable);
}

}  // namespace

void set_helper_folder(const fs::path& folder) { carried_folder = new fs::path(folder); }

fs::path find_helper_program(std::string_view name, const char* variable, const fs::path& packaged) {
  // A set-user-id program must not run what its caller names.
  if (const char* chosen = platform::trusted_variable(variable); chosen != nullptr && *chosen != '\0') {
    if (!is_file(chosen)) throw Error(fmt::format("{} is '{}', which is not a file", variable, chosen));
    return fs::absolute(chosen);
  }
  std::vector<fs::path> places;
  if (carried_folder != nullptr) places.push_back(*carried_folder / name);
  if (const fs::path folder = platform::current_executable().parent_path(); !folder.empty()) {
    places.push_back(folder / name);
    places.push_back((folder / KERNWAY_HELPER_FOLDER_FROM_COMMAND / name).lexically_normal());
  }
  if (!packaged.empty()) places.push_back(packaged);
  places.push_back(fs::path(KERNWAY_INSTALLED_HELPER_FOLDER) / name);

  std::string tried;
  for (const fs::path& place : places) {
    if (is_file(place)) return place;
    tried += "\n  " + place.string();
  }
  throw Error(fmt::format("cannot find {}; set {} to its path. Tried:{}", name, variable, tried));
}

}  // namespace kw
