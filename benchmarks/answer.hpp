#pragma once

#include <exception>
#include <string>
#include <type_traits>

namespace bench {

/// What a C function gives suite/library.py: the action's JSON text, or "!" and an error's message.
template <class Action>
const char* answer(const Action& action) {
  static std::string text;
  try {
    if constexpr (std::is_void_v<decltype(action())>) {
      action();
      text = "null";
    } else {
      text = action();
    }
  } catch (const std::exception& error) {
    text = std::string("!") + error.what();
  }
  return text.c_str();
}

}  // namespace bench
