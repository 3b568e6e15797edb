#include "image/bundle.hpp"

#include <charconv>

#include <fmt/format.h>
#include <kernway/base/error.hpp>

namespace kw::image {
namespace {

// Each text follows as `KIND SIZE NAME`, a line break, and its bytes.
constexpr std::string_view bundle_heading = "kernway-bundle 1\n";
constexpr char source_kind = 's';
constexpr char function_kind = 'f';

}  // namespace

std::string encode(const Bundle& bundle) {
  std::string bytes(bundle_heading);
  for (const auto& [name, text] : bundle.sources)
    bytes += fmt::format("{} {} {}\n{}", source_kind, text.size(), name, text);
  for (const auto& [name, text] : bundle.functions)
    bytes += fmt::format("{} {} {}\n{}", function_kind, text.size(), name, text);
  return bytes;
}

Bundle decode_bundle(std::string_view bytes) {
  if (!bytes.starts_with(bundle_heading))
    throw Error("this compiler and the library that runs it belong to different versions of Kernway");
  bytes.remove_prefix(bundle_heading.size());
  Bundle bundle;
  while (!bytes.empty()) {
    const std::size_t line_end = bytes.find('\n');
    const std::size_t name_start = bytes.find(' ', 2);
    std::size_t size = 0;
    if (line_end == std::string_view::npos || name_start >= line_end ||
        std::from_chars(&bytes[2], &bytes[name_start], size).ec != std::errc{} ||
        size >= bytes.size() - line_end) {
      throw Error("the bundle is damaged");
    }
    (bytes.front() == source_kind ? bundle.sources : bundle.functions)
        .emplace(bytes.substr(name_start + 1, line_end - name_start - 1), bytes.substr(line_end + 1, size));
    bytes.remove_prefix(line_end + 1 + size);
  }
  return bundle;
}

}  // namespace kw::image
