#include "algorithms/engine/type_names.hpp"

#include <cxxabi.h>

#include <cctype>
#include <cstdlib>
#include <memory>

namespace kw::detail {

std::string demangled(std::string_view name) {
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(std::string(name).c_str(), nullptr, nullptr, nullptr), std::free);
  return text ? text.get() : std::string(name);
}

bool may_name_closure(std::string_view name) {
  if (name.find("$_") != std::string_view::npos) return true;
  if (name.find("Ul") == std::string_view::npos) return false;
  // The letters may also be part of an identifier.
  const std::string text = demangled(name);
  return text == name || text.find("lambda") != std::string::npos;
}

std::string own_name_of(std::string_view name) {
  std::string own;
  int depth = 0;
  for (const char c : demangled(name)) {
    depth += static_cast<int>(c == '<') - static_cast<int>(c == '>');
    if (depth != 0 || c == '>') continue;
    own = c == ':' ? "" : own + c;
  }
  return own;
}

std::string template_arguments_of(std::string_view name) {
  std::string lists;
  int depth = 0;
  for (const char c : demangled(name)) {
    depth += static_cast<int>(c == '<');
    const bool numbers_closure = std::isdigit(c) != 0 && (lists.ends_with('#') || lists.ends_with("$_"));
    if (depth > 0 && !numbers_closure) lists += c;
    depth -= static_cast<int>(c == '>' && depth > 0);
  }
  return lists;
}

}  // namespace kw::detail
