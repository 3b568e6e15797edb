#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kw::image {

/// A shared library that follows cpu_abi.hpp.
struct NativeCode {
  std::string_view instruction_set;  ///< One of cpu::instruction_sets.
  std::string_view library;
};

/// A kernel of the file that could not be compiled.
struct RefusedKernel {
  std::string_view name;
  std::string_view reason;
};

/// What the compiler hands to the runtime for one source file. It views bytes that the caller keeps.
struct Image {
  std::string_view ir;  ///< The text form of the lowered kernels.
  std::vector<NativeCode> native;
  std::string_view checker_ir{};  ///< The same kernels as the reference provider interprets them.
  std::vector<RefusedKernel> refused{};
};

std::string encode(const Image& image);

/// Throws kw::Error if the bytes are damaged or of a newer version.
Image decode(std::string_view bytes);
/// From its first bytes, such as 64 of them.
bool starts_like_image(std::string_view bytes);

}  // namespace kw::image
