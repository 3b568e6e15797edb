// What a silo behind a server keeps for others until they have it: messages for other shards, and events.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <vector>

#include <kernway/grains/records.hpp>
#include <kernway/grains/stamp.hpp>

namespace kw::detail {

/// The number of the shard that a grain type's messages are for, or `event_channel`.
using Channel = std::uint32_t;
inline constexpr Channel event_channel = 0x7fffffff;

/// A message or an event. Stored, it is a word with its kind, whether it has no key, and its length; its
/// stamp; its key; and its value.
struct JournalRecord {
  static constexpr std::size_t header_words = 2;

  std::uint32_t kind = 0;
  Stamp stamp;
  /// Empty for a broadcast.
  std::span<const Word> key;
  std::span<const Word> value;

  static constexpr std::size_t length_of(Word first) { return first >> 32U; }

  void append_to(std::vector<Word>& words) const {
    const Word length = header_words + key.size() + value.size();
    words.push_back(kind | Word{key.empty() ? 1U : 0U} << 31U | length << 32U);
    words.push_back(stamp.bits);
    words.insert(words.end(), key.begin(), key.end());
    words.insert(words.end(), value.begin(), value.end());
  }
};

/// Returns false, after those before it, if a record does not fit.
template <class Visit>
bool for_each_record(std::span<const Word> words, std::size_t key_words, const Visit& visit) {
  while (!words.empty()) {
    const std::size_t length = JournalRecord::length_of(words[0]);
    const std::size_t key_length = (words[0] >> 31U & 1U) != 0 ? 0 : key_words;
    if (length > words.size() || length < JournalRecord::header_words + key_length) return false;
    const std::span body = words.first(length).subspan(JournalRecord::header_words);
    visit(JournalRecord{static_cast<std::uint32_t>(words[0] & 0x7fffffffU),
                        {words[1]},
                        body.first(key_length),
                        body.subspan(key_length)});
    words = words.subspan(length);
  }
  return true;
}

/// None if the bytes end within a word.
inline std::vector<Word> whole_words_of(std::span<const std::byte> bytes) {
  std::vector<Word> words(bytes.size() % sizeof(Word) == 0 ? bytes.size() / sizeof(Word) : 0);
  if (!words.empty()) std::memcpy(words.data(), bytes.data(), bytes.size());
  return words;
}

/// Records that follow each other. Each channel numbers its own from 1, without gaps.
struct JournalChunk {
  Channel channel = 0;
  std::uint64_t first = 0;
  std::uint64_t count = 0;
  /// The greatest of its records'.
  Stamp stamp;
  std::vector<Word> words;

  [[nodiscard]] std::uint64_t last() const { return first + count - 1; }
  friend bool operator==(const JournalChunk&, const JournalChunk&) = default;
};

using JournalChunks = std::vector<std::shared_ptr<const JournalChunk>>;

}  // namespace kw::detail
