#include "grains/directory.hpp"

#include <algorithm>
#include <bit>
#include <random>
#include <utility>

#include <kernway/base/error.hpp>

namespace kw::detail {
namespace {

constexpr std::size_t most_entries = std::size_t{1} << 31U;

/// So that no set of keys is slow in every run.
std::uint64_t seed_of_process() {
  static const std::uint64_t seed = mix_bits(std::random_device()());
  return seed;
}

}  // namespace

Directory::Directory(std::size_t key_words) : key_words_(key_words), seed_(seed_of_process()) { reserve(1); }

void Directory::reserve(std::size_t keys) {
  // Past three fifths, many keys lie beyond the cache line that was prefetched.
  const std::size_t count = std::bit_ceil(std::max<std::size_t>(keys * 5 / 3 + 1, line_entries));
  if (count > most_entries)
    throw Error("a shard holds at most 1,200 million grains; set max_active, or more shards");
  const std::size_t capacity = count * 3 / 5;
  providers::HostMemory memory(count * sizeof(Entry) + capacity * record_words() * sizeof(Word),
                               line_entries * sizeof(Entry));
  const std::span old_entries(entries(), entry_count_);
  const Word* old_records = record(0);
  std::swap(memory_, memory);
  entry_count_ = count;
  capacity_ = capacity;
  std::copy_n(old_records, size_ * record_words(), record(0));
  for (const Entry& entry : old_entries) {
    if (entry.tag != 0) enter(entry);
  }
}

void Directory::enter(Entry entry) {
  entries()[probe(entry.tag, [](std::uint32_t) { return false; })] = entry;
}

Directory::Found Directory::find_or_add(const Word* key, std::uint32_t tag) {
  const Entry& entry = entries()[place_of(key, tag)];
  return entry.tag != 0 ? Found{entry.slot, false} : Found{add(key, tag), true};
}

std::uint32_t Directory::add(const Word* key, std::uint32_t tag) {
  if (size_ == capacity_) reserve(size_ + 1);
  const auto slot = static_cast<std::uint32_t>(size_++);
  copy_words(key, key_words_, record(slot) + 1);
  enter({tag, slot});
  return slot;
}

void Directory::retain(std::span<const std::uint32_t> slots) {
  Directory kept(key_words_);
  kept.reserve(slots.size());
  for (const std::uint32_t slot : slots)
    kept.mark(kept.add(key(slot), tag_of({key(slot), key_words_}))) = mark(slot);
  *this = std::move(kept);
}

}  // namespace kw::detail
