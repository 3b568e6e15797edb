#pragma once

#include <span>
#include <string_view>

namespace kw::detail {

struct KernelSource {
  std::string_view path;
  std::string_view text;
};

/// The headers of src/*/kernels/, which the build embeds.
std::span<const KernelSource> kernel_sources();

}  // namespace kw::detail
