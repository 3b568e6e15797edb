// Makes a shared library a provider that Kernway finds at run time. Link Kernway::plugin, which holds headers
// alone, and write once, outside any namespace:
//
//   KW_PROVIDER_PLUGIN("toy", ToyProvider)
#pragma once

#include <cstdint>

#include <kernway/providers/provider.hpp>

namespace kw::providers {

/// Standard strings, containers and exceptions cross the boundary, so both sides must lay them out alike.
inline constexpr const char* library_abi =
#if defined(_LIBCPP_ABI_VERSION) && _LIBCPP_ABI_VERSION == 1
    "libc++";
#elif defined(_LIBCPP_ABI_VERSION)
    "libc++ with its unstable ABI";
#elif defined(_GLIBCXX_DEBUG) && _GLIBCXX_USE_CXX11_ABI
    "libstdc++ with _GLIBCXX_DEBUG";
#elif defined(_GLIBCXX_DEBUG)
    "libstdc++ with _GLIBCXX_DEBUG and _GLIBCXX_USE_CXX11_ABI=0";
#elif _GLIBCXX_USE_CXX11_ABI
    "libstdc++";
#else
    "libstdc++ with _GLIBCXX_USE_CXX11_ABI=0";
#endif

/// What the C function `kernway_provider_plugin` points to.
struct Plugin {
  /// First in every version. Kernway reads no further unless it is its own.
  std::uint32_t interface_version;
  const char* library_abi;
  const char* name;
  /// Called at most once, when a program first asks for the provider's devices. It may throw.
  Provider* (*create)();
};

}  // namespace kw::providers

/// `name` is the first part of the devices' ids: up to 32 lower-case letters, digits and underscores,
/// starting with a letter. `ProviderClass` derives from kw::providers::Provider and has a default
/// constructor.
#define KW_PROVIDER_PLUGIN(name, ProviderClass)                                                        \
  extern "C" [[gnu::visibility("default")]] const ::kw::providers::Plugin* kernway_provider_plugin() { \
    static constexpr ::kw::providers::Plugin plugin{                                                   \
        ::kw::providers::interface_version, ::kw::providers::library_abi, name,                        \
        []() -> ::kw::providers::Provider* { return new ProviderClass(); }};                           \
    return &plugin;                                                                                    \
  }
