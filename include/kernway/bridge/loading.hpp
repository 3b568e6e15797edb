// What Bridge::load takes and gives.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <kernway/runtime/buffer.hpp>

namespace kw {

/// In bytes. The offset need not be aligned.
struct FileRange {
  std::uint64_t offset = 0;
  /// Empty means all the rest of the file.
  std::optional<std::uint64_t> bytes{};
};

enum class LoadMethod : std::uint8_t {
  host,    ///< Into host memory only, from where a launch takes it like any buffer.
  staged,  ///< Through host memory to the device, in pieces.
  direct,  ///< Straight into the device's memory, as with GPUDirect Storage.
};

std::string_view to_string(LoadMethod method);

struct LoadReport {
  /// The id of the device that has the data. Empty if none took it.
  std::string device;
  LoadMethod method = LoadMethod::host;
  /// Why it went no more direct way. Empty if it is direct.
  std::string reason;
};

template <class T>
struct Loaded {
  Buffer<T> buffer;
  LoadReport report;
};

}  // namespace kw
