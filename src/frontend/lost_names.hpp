// What a declaration that Clang could not parse was meant to declare, going by its tokens.
#pragma once

#include <cstddef>
#include <span>

#include <clang/Lex/Token.h>

namespace kw::frontend {

/// The tokens around `tokens[place]` that make up a declaration, without its body or initialiser.
std::span<const clang::Token> head_around(std::span<const clang::Token> tokens, std::size_t place);

/// Null for an explicit instantiation and a member's definition, which add nothing to what a name means.
const clang::IdentifierInfo* name_declared_by(std::span<const clang::Token> head);

/// As in `HOST_DEVICE inline float f(`, whose first word cannot be a type.
bool starts_with_unknown_macro(std::span<const clang::Token> head);

}  // namespace kw::frontend
