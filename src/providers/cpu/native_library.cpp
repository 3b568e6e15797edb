#include "providers/cpu/native_library.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sleef.h>
#include <sys/mman.h>

#include <cmath>
#include <filesystem>

#include <fmt/format.h>
#include <kernway/base/error.hpp>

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

}  // namespace

NativeLibrary::NativeLibrary(std::string_view bytes) : file_(::memfd_create("kernway-kernels", MFD_CLOEXEC)) {
  if (!file_ || !file_.write_all(bytes)) fail(system_message());
  // The loader knows libraries by path, and would hand back an older one whose descriptor had this number.
  while (names_a_loaded_library(path_of(file_))) {
    Descriptor next(::fcntl(file_.get(), F_DUPFD_CLOEXEC, file_.get() + 1));
    if (!next) fail(system_message());
    file_ = std::move(next);
  }

  expose_library_of(&Sleef_cbrt_u10);
  expose_library_of(&::cbrt);
  handle_.reset(::dlopen(path_of(file_).c_str(), RTLD_NOW | RTLD_LOCAL));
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
