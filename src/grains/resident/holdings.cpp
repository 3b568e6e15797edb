#include "grains/resident/holdings.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>
#include <utility>

#include <fmt/format.h>
#include <kernway/grains/errors.hpp>

#include "runtime/access.hpp"
#include "runtime/buffer_state.hpp"

namespace kw::detail {
namespace {

constexpr std::uint32_t listing_block = 0;
constexpr std::size_t block_bytes = std::size_t{256} << 10U;

/// The listing is this word, and then a Listed for each buffer.
constexpr Word listing_version = 1;
struct Listed {
  Word id;
  Word bytes;
  Word alignment;
  Word first_block;
};

std::uint64_t blocks_for(std::uint64_t bytes) {
  return bytes / block_bytes + (bytes % block_bytes != 0 ? 1 : 0);
}

bool is_all_zeros(std::span<const std::byte> bytes) {
  return bytes.front() == std::byte{} && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0;
}

}  // namespace

Range Holdings::Held::range_of(std::uint32_t block) const {
  const std::size_t begin = (block - first_block) * block_bytes;
  return {begin, std::min(begin + block_bytes, buffer.size_bytes())};
}

std::uint32_t Holdings::Held::end_block() const {
  return first_block + static_cast<std::uint32_t>(blocks_for(buffer.size_bytes()));
}

void Holdings::Held::add_blocks(const Range& range, Blocks& blocks) const {
  for (std::size_t block = range.begin / block_bytes; block < blocks_for(range.end); ++block)
    blocks.insert(blocks.end(), first_block + static_cast<std::uint32_t>(block));
}

Holdings::Holdings(std::vector<StoredAttachment> attachments, const Schema& schema) {
  if (attachments.empty()) return;
  const auto require = [&](bool is_sound, std::string_view problem) {
    if (is_sound) return;
    throw StoreError(fmt::format("cannot read the buffers of the grain {:?} of type {:?} from the store: {}",
                                 spell_key(schema.key, attachments.front().key.data()), schema.name,
                                 problem));
  };
  // Numbers are given out from 1 without gaps, and stay when their buffers go.
  require(attachments.back().number == attachments.size() - 1, "a block is missing");
  std::span<const std::byte> listing = attachments[listing_block].bytes;
  require(listing.size() % sizeof(Listed) == sizeof(Word), "their list is damaged");
  require(value_from<Word>(listing) == listing_version, "another version of Kernway has written them");
  for (listing = listing.subspan(sizeof(Word)); !listing.empty(); listing = listing.subspan(sizeof(Listed))) {
    const auto listed = value_from<Listed>(listing);
    require(listed.bytes != 0 && std::has_single_bit(listed.alignment) &&
                listed.first_block != listing_block && listed.first_block < attachments.size(),
            "their list is damaged");
    require(blocks_for(listed.bytes) <= attachments.size() - listed.first_block, "a block is missing");
    Held held{UntypedBuffer(listed.bytes, 1, listed.alignment),
              static_cast<std::uint32_t>(listed.first_block)};
    for (std::uint32_t block = held.first_block; block < held.end_block(); ++block) {
      const std::vector<std::byte> bytes = std::move(attachments[block].bytes);
      const Range range = held.range_of(block);
      require(bytes.empty() || bytes.size() == range.size(), "a block has the wrong size");
      if (!bytes.empty()) held.buffer.view(range.begin, range.size()).write(bytes);
    }
    held_.emplace(listed.id, std::move(held));
  }
}

const UntypedBuffer* Holdings::find(std::uint64_t id) const {
  const auto found = held_.find(id);
  return found == held_.end() ? nullptr : &found->second.buffer;
}

std::uint64_t Holdings::bytes() const {
  std::uint64_t total = 0;
  for (const auto& [id, held] : held_) total += held.buffer.size_bytes();
  return total;
}

Savepoints Holdings::save() const {
  Savepoints saved;
  for (const auto& [id, held] : held_) saved.emplace(id, held.buffer);
  return saved;
}

bool Holdings::try_to_bring_home() const {
  try {
    for (const auto& [id, held] : held_) bring_home(held.buffer);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

Blocks Holdings::update(const Savepoints& before, const std::map<std::uint64_t, UntypedBuffer>& added,
                        std::span<const std::byte> state) {
  // Ids look random, so this needs no layout, and finds those within a std::optional or a union too.
  std::set<std::uint64_t> named;
  for (; state.size() >= sizeof(Word); state = state.subspan(sizeof(Word))) {
    if (const auto id = value_from<Word>(state); held_.contains(id) || added.contains(id)) named.insert(id);
  }
  Blocks changed;
  const auto note_whole = [&](const Held& held) {
    changed.insert(listing_block);
    held.add_blocks({0, held.buffer.size_bytes()}, changed);
  };
  std::erase_if(held_, [&](const auto& each) {
    if (!named.contains(each.first)) note_whole(each.second);
    return !named.contains(each.first);
  });
  for (const auto& [id, held] : held_) {
    for (const Range& range : before.at(id).changes()) held.add_blocks(range, changed);
    protect(held.buffer);
  }
  for (const auto& [id, buffer] : added) {
    if (!named.contains(id)) continue;
    protect(buffer);
    note_whole(held_.emplace(id, Held{buffer, first_free_block(buffer.size_bytes())}).first->second);
  }
  return changed;
}

std::uint32_t Holdings::first_free_block(std::size_t bytes) const {
  std::map<std::uint64_t, std::uint64_t> taken;
  for (const auto& [id, held] : held_) taken.emplace(held.first_block, held.end_block());
  std::uint64_t first = listing_block + 1;
  for (const auto& [begin, end] : taken) {
    if (first + blocks_for(bytes) <= begin) break;
    first = end;
  }
  if (first + blocks_for(bytes) > std::numeric_limits<std::uint32_t>::max())
    throw Error("the buffers of one resident grain must have less than 1 PiB");
  return static_cast<std::uint32_t>(first);
}

std::vector<std::byte> Holdings::listing() const {
  std::vector<Word> words{listing_version};
  for (const auto& [id, held] : held_) {
    const BufferState& state = *Access::state(held.buffer).buffer;
    const auto listed =
        std::bit_cast<std::array<Word, 4>>(Listed{id, state.size, state.alignment, held.first_block});
    words.insert(words.end(), listed.begin(), listed.end());
  }
  const std::span bytes = std::as_bytes(std::span(words));
  return {bytes.begin(), bytes.end()};
}

void Holdings::append_blocks(const Savepoints& saved, const Blocks& blocks, std::span<const Word> key,
                             std::vector<StoredAttachment>& attachments) const {
  std::map<std::uint32_t, std::vector<std::byte>> contents{{listing_block, listing()}};
  for (const auto& [id, held] : held_) {
    std::vector<Range> ranges;
    const auto first = blocks.lower_bound(held.first_block);
    for (auto block = first; block != blocks.end() && *block < held.end_block(); ++block)
      ranges.push_back(held.range_of(*block));
    const Savepoint& savepoint = saved.at(id);
    savepoint.prepare(ranges);
    auto block = first;
    for (const Range& range : ranges) {
      std::vector<std::byte> bytes(range.size());
      savepoint.read(range, bytes);
      if (!is_all_zeros(bytes)) contents.emplace(*block, std::move(bytes));
      ++block;
    }
  }
  for (const std::uint32_t block : blocks)
    attachments.push_back({{key.begin(), key.end()}, block, std::move(contents[block])});
}

}  // namespace kw::detail
