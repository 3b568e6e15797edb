#pragma once

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <kernway/runtime/launch_shape.hpp>

#include "image/cpu_abi.hpp"

namespace kw::testing {

/// Calls generated CPU code directly, on memory of the test's choosing and without the runtime.
class NativeLibrary {
 public:
  explicit NativeLibrary(std::string_view bytes) : file_(memfd_create("kernels", MFD_CLOEXEC)) {
    if (write(file_, bytes.data(), bytes.size()) != std::ssize(bytes))
      throw Error("cannot store the library");
    handle_ = dlopen(("/proc/self/fd/" + std::to_string(file_)).c_str(), RTLD_NOW);
    if (handle_ == nullptr) throw Error(dlerror());
    library_ = static_cast<const image::cpu::Library*>(dlsym(handle_, image::cpu::library_symbol));
  }
  NativeLibrary(const NativeLibrary&) = delete;
  NativeLibrary& operator=(const NativeLibrary&) = delete;
  ~NativeLibrary() {
    dlclose(handle_);
    close(file_);
  }

  /// The shape must give a group.
  [[nodiscard]] std::optional<image::cpu::Fault> run(
      std::size_t index, const LaunchShape& shape, std::span<const image::cpu::Argument> arguments,
      decltype(image::cpu::Launch::print) print = nullptr) const {
    image::cpu::Launch launch{};
    launch.dynamic_shared_bytes = shape.shared_bytes;
    launch.arguments = arguments.data();
    launch.print = print;
    std::size_t groups = 1;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      launch.items[axis] = shape.items[axis];
      launch.group_size[axis] = shape.group[axis];
      launch.group_count[axis] = (shape.items[axis] + shape.group[axis] - 1) / shape.group[axis];
      groups *= launch.group_count[axis];
    }
    const image::cpu::Kernel& kernel = library_->kernels[index];
    Page junk{};
    junk.bytes.fill(std::byte{0xA5});
    std::vector<Page> scratch(image::cpu::scratch_bytes(kernel, launch) / sizeof(Page) + 1, junk);
    image::cpu::Fault fault{};
    if (kernel.run(&launch, 0, groups, scratch.data(), &fault) == 0) return std::nullopt;
    return fault;
  }

 private:
  struct alignas(image::cpu::scratch_alignment) Page {
    std::array<std::byte, image::cpu::scratch_alignment> bytes;
  };

  int file_;
  void* handle_ = nullptr;
  const image::cpu::Library* library_ = nullptr;
};

}  // namespace kw::testing
