#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include <kernway/grains/records.hpp>
#include <kernway/grains/stamp.hpp>

namespace kw::detail {

class Promise;

struct LetterHeader {
  enum Flags : std::uint8_t { from_caller = 1, asks = 2, broadcasts = 4, from_store = 8 };

  /// Population::index.
  std::uint16_t type = 0;
  std::uint8_t kind = 0;
  std::uint8_t flags = 0;
  /// Of the whole letter.
  std::uint16_t words = 0;
  /// See Ledger.
  std::uint16_t wave = 0;

  [[nodiscard]] bool has(Flags flag) const { return (flags & flag) != 0; }
};

/// A view of a message on its way: a header, a stamp, the key (for a broadcast the lowest that gets it), the
/// message, and for an ask the address of its promise.
class Letter {
 public:
  static constexpr std::size_t key_offset = 2;

  explicit Letter(const Word* words) : words_(words) {}

  [[nodiscard]] LetterHeader header() const { return std::bit_cast<LetterHeader>(words_[0]); }
  [[nodiscard]] Stamp sent() const { return {words_[1]}; }
  [[nodiscard]] const Word* key() const { return words_ + key_offset; }
  [[nodiscard]] std::span<const Word> message(std::size_t key_words) const {
    return {key() + key_words, words_ + header().words - (header().has(LetterHeader::asks) ? 1 : 0)};
  }
  /// Null unless it asks.
  [[nodiscard]] Promise* promise() const {
    return header().has(LetterHeader::asks) ? std::bit_cast<Promise*>(words().back()) : nullptr;
  }
  [[nodiscard]] std::span<const Word> words() const { return {words_, header().words}; }

 private:
  const Word* words_;
};

/// Letters that lie one after the other, and have the same header.
struct LikeLetters {
  LetterHeader header;
  std::span<const Word> words;
};

/// For the few words of a key or a message, where a call to memcpy would cost more than the copy.
inline void copy_words(const Word* from, std::size_t count, Word* to) {
  if (count == 1) {
    *to = *from;
  } else {
    __builtin_memcpy(to, from, count * sizeof(Word));
  }
}

/// Calls `visit` with each of the letters that lie one after the other.
template <class Visit>
void for_each_letter(std::span<const Word> words, const Visit& visit) {
  for (std::size_t at = 0; at < words.size(); at += Letter(&words[at]).header().words)
    visit(Letter(&words[at]));
}

}  // namespace kw::detail
