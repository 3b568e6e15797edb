#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include <kernway/grains/keys.hpp>

#include "grains/post/letter.hpp"
#include "grains/prefetch.hpp"
#include "providers/host_memory.hpp"

namespace kw::detail {

/// Gives keys the slots 0, 1, 2 and so on, and keeps one word beside each. A lookup has two cache misses,
/// which a caller with many keys can overlap. That, and its 30 to 43 bytes for a number key, is why it is no
/// library's hash table.
class Directory {
 public:
  struct Found {
    std::uint32_t slot;
    bool is_added;
  };

  explicit Directory(std::size_t key_words);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t bytes() const {
    return entry_count_ * sizeof(Entry) + size_ * record_words() * sizeof(Word);
  }

  [[nodiscard]] const Word* key(std::size_t slot) const { return record(slot) + 1; }
  /// 0 at first.
  [[nodiscard]] Word& mark(std::size_t slot) { return *record(slot); }
  [[nodiscard]] Word mark(std::size_t slot) const { return *record(slot); }

  /// Part of the key's hash, and never 0. It is the same in all directories of a process.
  [[nodiscard]] std::uint32_t tag_of(std::span<const Word> key) const {
    return static_cast<std::uint32_t>(hash_key(key, seed_) >> 32U) | 1U;
  }
  static std::uint64_t hash_key(std::span<const Word> key, std::uint64_t seed) {
    std::uint64_t hash = mix_bits(key[0] ^ seed);
    for (std::size_t i = 1; i < key.size() && key[i] != 0; ++i) hash = mix_bits(hash ^ key[i]);
    return hash;
  }

  /// A lookup in three steps, each of which fetches what the next needs.
  void prefetch_entry(std::uint32_t tag) const { prefetch(&entries()[home_of(tag)]); }
  [[nodiscard]] std::uint32_t guess_slot(std::uint32_t tag) const {
    using Halves [[gnu::vector_size(16)]] = std::uint32_t;
    using Pair [[gnu::vector_size(16), gnu::may_alias]] = Word;
    // Without a branch, since no predictor knows where in the line it is. A slot is its entry's high half.
    const auto* line = reinterpret_cast<const Pair*>(&entries()[home_of(tag)]);
    Pair found{};
    for (std::size_t i = 0; i < line_entries / 2; ++i)
      found |= line[i] & std::bit_cast<Pair>(std::bit_cast<Halves>(line[i]) == tag) << 32U;
    const auto slot = static_cast<std::uint32_t>((found[0] | found[1]) >> 32U);
    prefetch(record(std::min<std::size_t>(slot, size_)));
    return slot;
  }
  Found find_or_add(const Word* key, std::uint32_t tag, std::uint32_t guess) {
    return guess < size_ && holds(guess, key) ? Found{guess, false} : find_or_add(key, tag);
  }

  [[nodiscard]] std::optional<std::uint32_t> find(const Word* key) const {
    const Entry& entry = entries()[place_of(key, tag_of({key, key_words_}))];
    return entry.tag == 0 ? std::nullopt : std::optional(entry.slot);
  }

  Found find_or_add(const Word* key) { return find_or_add(key, tag_of({key, key_words_})); }

  /// Forgets all other keys. These slots, which rise, become 0, 1, 2 and so on.
  void retain(std::span<const std::uint32_t> slots);

 private:
  struct Entry {
    std::uint32_t tag;
    std::uint32_t slot;
  };

  static constexpr std::size_t line_entries = 8;

  [[nodiscard]] std::size_t record_words() const { return 1 + key_words_; }
  [[nodiscard]] Word* record(std::size_t slot) const {
    return reinterpret_cast<Word*>(entries() + entry_count_) + slot * record_words();
  }
  [[nodiscard]] Entry* entries() const { return reinterpret_cast<Entry*>(memory_.data()); }
  /// The start of a cache line. Lines lie in the order of their tags, so a table grows without reading a key.
  [[nodiscard]] std::size_t home_of(std::uint32_t tag) const {
    return (tag * entry_count_ >> 32U) & ~(line_entries - 1);
  }

  /// The first entry from the tag's home on that is free, or that has the tag and a slot that matches.
  template <class Matches>
  [[nodiscard]] std::size_t probe(std::uint32_t tag, const Matches& matches) const {
    for (std::size_t place = home_of(tag);; place = (place + 1) & (entry_count_ - 1)) {
      const Entry entry = entries()[place];
      if (entry.tag == tag ? matches(entry.slot) : entry.tag == 0) return place;
    }
  }
  [[nodiscard]] bool holds(std::uint32_t slot, const Word* wanted) const {
    return *key(slot) == *wanted &&
           (key_words_ == 1 || __builtin_memcmp(key(slot), wanted, key_words_ * sizeof(Word)) == 0);
  }
  [[nodiscard]] std::size_t place_of(const Word* wanted, std::uint32_t tag) const {
    return probe(tag, [&](std::uint32_t slot) { return holds(slot, wanted); });
  }

  Found find_or_add(const Word* key, std::uint32_t tag);
  std::uint32_t add(const Word* key, std::uint32_t tag);
  void reserve(std::size_t keys);
  void enter(Entry entry);

  std::size_t key_words_;
  std::uint64_t seed_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
  std::size_t entry_count_ = 0;
  /// The entries and then the records: as one block they get huge pages sooner.
  providers::HostMemory memory_;
};

}  // namespace kw::detail
