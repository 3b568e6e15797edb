#include "providers/cpu/native_library.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sleef.h>
#include <sys/mman.h>

#include <cmath>
#include <cstdlib>
#include <filesystem>

#include <fmt/format.h>
#include <kernway/base/error.hpp>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/inputs.hpp"

namespace kw::providers::cpu {
namespace {

[[noreturn]] void fail(std::string_view cause) {
  throw Error(fmt::format("cannot load the kernels' native code: {}", cause));
}

// Generated code finds its math functions in the global scope, where they are not yet if Kernway is part of a
// plug-in. Naming a function of each library also keeps the linker from dropping it as unused.
template <class Function>
void expose_library_of(Function* function) {
  if (Dl_info library{}; ::dladdr(reinterpret_cast<void*>(function), &library) != 0) {
    ::dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
  }
}

// With the process's number in place of "self", a debugger can open the same path.
std::string path_of(const Descriptor& file) {
  std::error_code error;
  const std::filesystem::path process = std::filesystem::read_symlink("/proc/self", error);
  if (error) fail("/proc/self: " + error.message());
  return fmt::format("/proc/{}/fd/{}", process.string(), file.get());
}

bool names_a_loaded_library(const std::string& path) {
  void* handle = ::dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (handle != nullptr) ::dlclose(handle);
  return handle != nullptr;
}

/// A profiler, or a debugger with a core file, reads a library after the process has gone.
std::string store_in_folder(const std::filesystem::path& folder, std::string_view bytes) {
  const std::string digest = digest_of(bytes).hex();
  const std::filesystem::path path = std::filesystem::absolute(folder / ("kernels-" + digest + ".so"));
  // Replacing it would make it a deleted file to the other processes that have it loaded.
  if (digest_of_file(path) == digest) return path;
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  write_file_atomically(path, bytes);
  return path;
}

std::filesystem::path folder_named_by(const char* variable) {
  const char* folder = std::getenv(variable);
  return folder != nullptr ? folder : "";
}

}  // namespace

std::string NativeLibrary::store_in_memory(std::string_view bytes) {
  file_ = Descriptor(::memfd_create("kernway-kernels", MFD_CLOEXEC));
  if (!file_ || !file_.write_all(bytes)) fail(system_message());
  // The loader knows libraries by path, and would hand back an older one whose descriptor had this number.
  while (names_a_loaded_library(path_of(file_))) {
    Descriptor next(::fcntl(file_.get(), F_DUPFD_CLOEXEC, file_.get() + 1));
    if (!next) fail(system_message());
    file_ = std::move(next);
  }
  return path_of(file_);
}

NativeLibrary::NativeLibrary(std::string_view bytes) {
  expose_library_of(&Sleef_cbrt_u10);
  expose_library_of(&::cbrt);
  const auto load = [&](const std::string& path) {
    handle_.reset(::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL));
  };
  if (const std::filesystem::path folder = folder_named_by("KERNWAY_KEEP_KERNELS"); !folder.empty()) {
    try {
      load(store_in_folder(folder, bytes));
    } catch (const Error& error) {
      fail(std::string("KERNWAY_KEEP_KERNELS: ") + error.what());
    }
  } else if (const std::filesystem::path of_perf = folder_named_by("PERF_BUILDID_DIR"); !of_perf.empty()) {
    // perf gives the programs that it starts the folder where it keeps their binaries. If that is of no use,
    // the profile has no names, but the program still runs.
    try {
      load(store_in_folder(of_perf / "kernway", bytes));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    }
    if (!handle_) load(store_in_memory(bytes));
  } else {
    load(store_in_memory(bytes));
  }
  if (!handle_) fail(::dlerror());

  const auto* library =
      static_cast<const image::cpu::Library*>(::dlsym(handle_.get(), image::cpu::library_symbol));
  if (library == nullptr) fail("it has no table of kernels");
  if (library->abi_version != image::cpu::abi_version) {
    fail(fmt::format("it has version {}, but this Kernway runs version {}; compile the kernels again",
                     library->abi_version, image::cpu::abi_version));
  }
  kernels_ = {library->kernels, library->kernel_count};
}

void NativeLibrary::Unload::operator()(void* handle) const { ::dlclose(handle); }

}  // namespace kw::providers::cpu
