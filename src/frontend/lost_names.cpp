#include "frontend/lost_names.hpp"

#include <algorithm>

namespace kw::frontend {

using namespace clang;

std::span<const Token> head_around(std::span<const Token> tokens, std::size_t place) {
  const auto is_border = [](const Token& token) {
    return token.isOneOf(tok::semi, tok::l_brace, tok::r_brace);
  };
  std::size_t first = place;
  while (first != 0 && !is_border(tokens[first - 1])) --first;
  const std::span rest = tokens.subspan(first);
  return {rest.begin(), std::ranges::find_if(rest, is_border)};
}

const IdentifierInfo* name_declared_by(std::span<const Token> head) {
  if (head.size() < 3) return nullptr;
  const bool is_template = head[0].is(tok::kw_template);
  if (head[0].is(tok::kw_extern) ? head[1].is(tok::kw_template) : is_template && head[1].isNot(tok::less))
    return nullptr;
  const bool is_specialisation = is_template && head[2].is(tok::greater);
  const IdentifierInfo* name = nullptr;
  int depth = 0;
  for (std::size_t i = 1; i < head.size(); ++i) {
    const Token& token = head[i];
    const Token& before = head[i - 1];
    const bool opens_attribute = before.isOneOf(tok::kw___attribute, tok::kw_alignas, tok::kw_decltype);
    if (depth == 0 && !opens_attribute && token.isOneOf(tok::l_paren, tok::l_square, tok::equal, tok::colon))
      break;
    if (token.isOneOf(tok::less, tok::l_paren)) ++depth;
    if (token.isOneOf(tok::greater, tok::r_paren)) --depth;
    if (token.is(tok::greatergreater)) depth -= 2;
    if (depth == 0 && token.is(tok::identifier))
      name = before.is(tok::coloncolon) && !is_specialisation ? nullptr : token.getIdentifierInfo();
  }
  return name;
}

bool starts_with_unknown_macro(std::span<const Token> head) {
  const auto is_word = [](const Token& token) { return token.getIdentifierInfo() != nullptr; };
  return head.size() >= 3 && head[0].is(tok::identifier) && is_word(head[1]) && is_word(head[2]);
}

}  // namespace kw::frontend
