// For tests that break devices and bring them back.
#pragma once

#include <cstdint>
#include <numeric>
#include <optional>
#include <vector>

#include "support.hpp"

using Words = std::vector<std::uint32_t>;

inline Words counting(std::size_t size) {
  Words words(size);
  std::iota(words.begin(), words.end(), 1U);
  return words;
}

/// What steps::stir makes of them.
inline Words stirred(Words words, std::uint32_t salt) {
  for (std::uint32_t& word : words) word = word * 31 + salt;
  return words;
}

template <class Action>
std::optional<kw::DeviceError> failure_of(Action action) {
  try {
    static_cast<void>(action());
  } catch (const kw::DeviceError& error) {
    return error;
  }
  return std::nullopt;
}

template <class Action>
std::optional<kw::FailureClass> class_of(Action action) {
  const std::optional<kw::DeviceError> error = failure_of(action);
  return error ? std::optional(error->failure_class()) : std::nullopt;
}
