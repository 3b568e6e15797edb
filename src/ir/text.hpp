#pragma once

#include <string>
#include <string_view>

#include "ir/module.hpp"

namespace kw::ir {

inline constexpr unsigned text_version = 1;

/// Values and labels are numbered in order of appearance, so equal modules print equally.
std::string print(const Module& module);

/// Returns a verified module. Throws kw::Error, with the line, on malformed text or a newer version.
Module parse(std::string_view text);

}  // namespace kw::ir
