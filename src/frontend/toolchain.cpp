#include "frontend/toolchain.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <utility>
#include <vector>

#include <clang/Driver/Driver.h>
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

std::filesystem::path carried_folder() {
  return platform::current_executable().parent_path() / "clang-headers";
}

bool uses_carried_headers() {
  std::error_code unreadable;
  return chosen_driver() == nullptr && std::filesystem::is_directory(carried_folder(), unreadable);
}

}  // namespace

std::string driver_path() {
  if (uses_carried_headers()) return std::string(embedded_root) + "toolchain/bin/clang++";
  const char* chosen = chosen_driver();
  const std::filesystem::path driver =
      std::filesystem::absolute(chosen != nullptr ? chosen : KERNWAY_CLANG_DRIVER);
  // The driver's paths climb out of its folder, so links must be resolved.
  std::error_code error;
  const std::filesystem::path folder = std::filesystem::canonical(driver.parent_path(), error);
  if (error && chosen != nullptr)
    throw Error(
        fmt::format("KERNWAY_CLANG is '{}', but its folder cannot be found: {}", chosen, error.message()));
  return error ? driver : folder / driver.filename();
}

llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> carried_clang_headers() {
  if (!uses_carried_headers()) return nullptr;
  const std::filesystem::path seen = clang::driver::Driver::GetResourcesPath(driver_path()) + "/include";
  std::vector<std::pair<std::string, std::string>> places;
  for (const auto& header : std::filesystem::directory_iterator(carried_folder()))
    places.emplace_back(seen / header.path().filename(), header.path());
  auto files = llvm::vfs::RedirectingFileSystem::create(places, false, *llvm::vfs::getRealFileSystem());
  // Every other file must be read through the file system that records it.
  files->setRedirection(llvm::vfs::RedirectingFileSystem::RedirectKind::RedirectOnly);
  return files;
}

void require_system_headers(const clang::HeaderSearchOptions& search) {
  if (!uses_carried_headers()) return;
  for (const auto& [header, library] : {std::pair{"assert.h", "C"}, std::pair{"span", "C++20"}}) {
    const auto has_it = [name = header](const clang::HeaderSearchOptions::Entry& folder) {
      std::error_code unreadable;
      return std::filesystem::exists(std::filesystem::path(folder.Path) / name, unreadable);
    };
    if (std::ranges::none_of(search.UserEntries, has_it)) {
      throw Error(fmt::format(
          "kernels need the headers of the {} library, but this system has no <{}>. On Debian 12: apt-get "
          "install libstdc++-12-dev. Elsewhere, install g++, or the libstdc++ headers of the newest GCC "
          "there",
          library, header));
    }
  }
}

}  // namespace kw::frontend
