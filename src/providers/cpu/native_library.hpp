#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/descriptor.hpp"
#include "image/cpu_abi.hpp"

namespace kw::providers::cpu {

/// Generated code, loaded from bytes. It touches the disk only for a profiler.
class NativeLibrary {
 public:
  /// Throws kw::Error if the bytes do not load or follow another version of the calling contract.
  explicit NativeLibrary(std::string_view bytes);

  [[nodiscard]] std::span<const image::cpu::Kernel> kernels() const { return kernels_; }

 private:
  /// Returns a path for the loader.
  std::string store_in_memory(std::string_view bytes);

  struct Unload {
    void operator()(void* handle) const;
  };

  /// Stays open, because debuggers read the library through it.
  Descriptor file_;
  std::unique_ptr<void, Unload> handle_;
  std::span<const image::cpu::Kernel> kernels_;
};

}  // namespace kw::providers::cpu
