#pragma once

#include <map>
#include <string>
#include <string_view>

namespace kw::image {

/// What the library hands to the compiler for one of its kernels. It needs no other file but the standard
/// headers.
struct Bundle {
  static constexpr const char* main_source = "kernway-generated.hpp";

  /// C++ by the name under which it is included.
  std::map<std::string, std::string> sources;
  /// The IR of users' callables, by the name under which the sources call each.
  std::map<std::string, std::string> functions;
};

std::string encode(const Bundle& bundle);

/// Throws kw::Error if the bytes are damaged or of another version.
Bundle decode_bundle(std::string_view bytes);

}  // namespace kw::image
