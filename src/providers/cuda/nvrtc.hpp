// NVIDIA's run-time compiler. It needs neither a device nor a driver.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/shared_library.hpp"
#include "printer/printer.hpp"
#include "providers/cuda/lazy.hpp"

namespace kw::providers::cuda {

/// Where the toolkit's libraries may be: LD_LIBRARY_PATH, the program's run path and the system's folders;
/// then the toolkits.
std::vector<std::filesystem::path> toolkit_folders();

/// From the first of those that has it, or else as the loader finds it. Throws kw::Error.
SharedLibrary open_toolkit_library(const std::string& name);

/// `architecture` is such as "sm_90". Throws kw::Error if NVRTC is missing, does not know the architecture or
/// refuses the source.
std::string compile_cubin(const printer::Source& source, std::string_view architecture);

/// One installed NVRTC, which is loaded only when something has to be compiled. Any thread may use it.
class Nvrtc {
 public:
  /// Finds the newest one whose major version is at most `newest`, or throws kw::Error.
  explicit Nvrtc(int newest);
  ~Nvrtc();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  [[nodiscard]] std::string cubin(const printer::Source& source, std::string_view architecture) const;

  /// What a driver loads for a card, through the disk cache: a cubin, or PTX if the card is newer than NVRTC.
  [[nodiscard]] std::string code_for(const printer::Source& source, int architecture) const;

 private:
  class Library;

  std::filesystem::path path_;
  /// Changes whenever the file does.
  std::string identity_;
  mutable Lazy<Library> library_;
};

}  // namespace kw::providers::cuda
