#include "frontend/toolchain.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include <fmt/format.h>
#include <kernway/base/error.hpp>

#include "frontend/parser.hpp"
#include "platform/process.hpp"

namespace kw::frontend {
namespace {

const char* chosen_driver() {
  const char* chosen = std::getenv("KERNWAY_CLANG");
  return chosen != nullptr && *chosen != '\0' ? chosen : nullptr;
}

std::filesystem::path carried_resources() { return platform::current_executable().parent_path() / "clang"; }

std::filesystem::path fixed_place_of_headers() {
  return std::filesystem::path(embedded_root) / "clang/include";
}

bool uses_carried_headers() {
  std::error_code unreadable;
  return chosen_driver() == nullptr &&
         std::filesystem::is_directory(carried_resources() / "include", unreadable);
}

void require_header(const clang::HeaderSearchOptions& search, const char* header, const char* library) {
  const auto has_it = [&](const clang::HeaderSearchOptions::Entry& folder) {
    std::error_code unreadable;
    return std::filesystem::exists(std::filesystem::path(folder.Path) / header, unreadable);
  };
  if (std::ranges::any_of(search.UserEntries, has_it)) return;
  throw Error(fmt::format(
      "kernels need the headers of the {} library, but this system has no <{}>. On Debian 12, run: apt-get "
      "install libstdc++-12-dev. Elsewhere, install the g++ of the system's newest GCC",
      library, header));
}

}  // namespace

std::vector<std::string> driver_command() {
  if (uses_carried_headers())
    return {std::string(embedded_root) + "clang/bin/clang++", "-resource-dir", carried_resources()};
  const char* chosen = chosen_driver();
  const std::filesystem::path driver =
      std::filesystem::absolute(chosen != nullptr ? chosen : KERNWAY_CLANG_DRIVER);
  // The driver's paths climb out of its folder, so links must be resolved.
  std::error_code error;
  const std::filesystem::path folder = std::filesystem::canonical(driver.parent_path(), error);
  if (error && chosen != nullptr)
    throw Error(
        fmt::format("KERNWAY_CLANG is '{}', but its folder cannot be found: {}", chosen, error.message()));
  return {error ? driver : folder / driver.filename()};
}

// The driver cannot be given the fixed place: Debian's replaces a folder that is not on the disk by its own.
void settle_header_folders(clang::HeaderSearchOptions& search) {
  if (!uses_carried_headers()) return;
  const std::filesystem::path carried = carried_resources() / "include";
  for (clang::HeaderSearchOptions::Entry& folder : search.UserEntries) {
    if (folder.Path == carried) folder.Path = fixed_place_of_headers();
  }
  search.ResourceDir = fixed_place_of_headers().parent_path();
  require_header(search, "assert.h", "C");
  require_header(search, "span", "C++20");
}

llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> carried_clang_headers() {
  if (!uses_carried_headers()) return nullptr;
  std::vector<std::pair<std::string, std::string>> places;
  for (const auto& header : std::filesystem::directory_iterator(carried_resources() / "include"))
    places.emplace_back(fixed_place_of_headers() / header.path().filename(), header.path());
  auto files = llvm::vfs::RedirectingFileSystem::create(places, false, *llvm::vfs::getRealFileSystem());
  // Every other file must be read through the file system that records it.
  files->setRedirection(llvm::vfs::RedirectingFileSystem::RedirectKind::RedirectOnly);
  return files;
}

}  // namespace kw::frontend
