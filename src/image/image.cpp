#include "image/image.hpp"

#include <charconv>

#include <fmt/format.h>
#include <kernway/base/error.hpp>

namespace kw::image {
namespace {

// An image is a run of sections, each "NAME SIZE\n" and that many bytes. The first holds the version and the
// last is empty, so that a cut between sections shows.
constexpr std::string_view first_section = "kernway-image";
constexpr std::string_view last_section = "end";
// Its bytes are a kernel's name, and the next section's are the reason.
constexpr std::string_view refused_section = "refused";
constexpr std::string_view version = "1";

struct Section {
  std::string_view name;
  std::string_view bytes;
};

Section take_section(std::string_view& rest) {
  const std::size_t space = rest.find(' ');
  const std::size_t newline = rest.find('\n');
  std::size_t size = 0;
  if (newline == std::string_view::npos || space > newline ||
      std::from_chars(&rest[space + 1], &rest[newline], size).ec != std::errc{} ||
      size > rest.size() - newline - 1) {
    throw Error("the compiled kernel image is damaged or incomplete");
  }
  const Section section{rest.substr(0, space), rest.substr(newline + 1, size)};
  rest.remove_prefix(newline + 1 + size);
  return section;
}

}  // namespace

std::string encode(const Image& image) {
  std::string bytes;
  const auto add = [&](std::string_view name, std::string_view content) {
    bytes += fmt::format("{} {}\n", name, content.size());
    bytes += content;
  };
  add(first_section, version);
  add("ir", image.ir);
  add("checker-ir", image.checker_ir);
  for (const NativeCode& code : image.native) add(code.instruction_set, code.library);
  for (const RefusedKernel& kernel : image.refused) {
    add(refused_section, kernel.name);
    add("reason", kernel.reason);
  }
  add(last_section, "");
  return bytes;
}

bool starts_like_image(std::string_view bytes) { return bytes.starts_with(std::string(first_section) + ' '); }

Image decode(std::string_view bytes) {
  const Section header = take_section(bytes);
  if (header.name != first_section) throw Error("these bytes are not a compiled kernel image");
  if (header.bytes != version) {
    throw Error(fmt::format("the kernel image has version {}, but this Kernway reads version {}",
                            header.bytes, version));
  }
  Image image{.ir = take_section(bytes).bytes};
  image.checker_ir = take_section(bytes).bytes;
  for (Section next = take_section(bytes); next.name != last_section; next = take_section(bytes)) {
    if (next.name == refused_section) {
      image.refused.push_back({next.bytes, take_section(bytes).bytes});
    } else {
      image.native.push_back({next.name, next.bytes});
    }
  }
  return image;
}

}  // namespace kw::image
