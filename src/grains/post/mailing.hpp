#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "grains/post/parcel.hpp"

namespace kw::detail {

/// A caller's column of messages of one kind, where the caller keeps it.
struct Mailing {
  LetterHeader header;
  std::size_t count = 0;
  /// Null for a broadcast.
  const std::byte* keys = nullptr;
  std::size_t key_words = 0;
  const std::byte* messages = nullptr;
  std::size_t message_bytes = 0;
  /// The rows' stamps and numbers count up from these.
  Stamp stamp;
  std::uint64_t number = 0;
  ProducerState* producer = nullptr;
  /// For a single message.
  std::shared_ptr<Promise> promise;

  /// Without the first `rows`.
  void drop_front(std::size_t rows);
  void append_to(std::vector<Word>& words, std::size_t first_row = 0) const;
};

}  // namespace kw::detail
