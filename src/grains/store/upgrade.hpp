// What any store does about a grain type whose schema has changed.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "grains/store/store.hpp"

namespace kw::detail {

/// Migrations, each of which takes what the one before gives. With none, the bytes stay as they are.
class Conversion {
 public:
  void append(const Migration& step) { steps_.push_back(&step); }
  [[nodiscard]] bool is_needed() const { return !steps_.empty(); }
  /// The result lasts until the next call. What the user's functions throw passes through.
  std::span<const std::byte> operator()(std::span<const std::byte> stored);

 private:
  std::vector<const Migration*> steps_;
  std::vector<std::byte> result_;
  std::vector<std::byte> spare_;
};

/// Its methods throw kw::LayoutError, so a store asks only about the things that it holds.
struct Upgrade {
  /// Such as "the store 'twins.db'".
  std::string_view store;
  const Schema& stored;
  const Schema& today;
  std::span<const Migration> migrations;

  /// `longest` is in bytes, and matters only for text.
  void check_keys(std::size_t longest) const;
  [[nodiscard]] Conversion conversion_of_states() const;
  /// Gives messages, those of the journal too, and timers today's keys, kinds and layouts.
  void convert(TypeContents& contents) const;
};

}  // namespace kw::detail
