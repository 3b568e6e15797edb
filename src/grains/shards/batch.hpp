#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include <kernway/grains/records.hpp>
#include <kernway/runtime/module.hpp>

namespace kw::detail {

/// An instance of take_turns, with the sizes of what it takes.
struct TurnKernel {
  explicit TurnKernel(const Kernel& kernel);

  Kernel kernel;
  std::size_t key_words;
  std::size_t envelope_words;
  std::size_t state_bytes;
  std::size_t state_alignment;
  /// The most that one turn writes to the outbox.
  std::size_t outbox_words;
};

inline constexpr std::size_t envelope_header_words = words_for(sizeof(EnvelopeHeader));

/// By whole words, since a load that spans several small stores has to wait for them.
inline void write_envelope_header(const EnvelopeHeader& header, Word* words) {
  static_assert(std::endian::native == std::endian::little && envelope_header_words == 2);
  words[0] = header.sent;
  words[1] = header.next | Word{header.kind} << 32U | Word{header.wants_reply} << 48U;
}

/// The input of one launch of take_turns.
struct Batch {
  BatchHeader header{};
  std::vector<Slice> slices;
  /// One for each slice.
  std::vector<Word> keys;
  std::vector<Word> envelopes;
  std::vector<std::byte> in_transit;
  /// How many slots of the shard are in use after it.
  std::size_t slots = 0;

  [[nodiscard]] std::size_t bytes() const {
    return slices.size() * sizeof(Slice) + (keys.size() + envelopes.size()) * sizeof(Word) +
           in_transit.size();
  }

  [[nodiscard]] std::uint32_t next_after(std::uint32_t envelope, const TurnKernel& kernel) const {
    std::uint32_t next = 0;
    std::memcpy(&next, std::as_bytes(std::span(envelopes)).data() + next_offset(envelope, kernel),
                sizeof(next));
    return next;
  }
  void link(std::uint32_t envelope, std::uint32_t next, const TurnKernel& kernel) {
    std::memcpy(std::as_writable_bytes(std::span(envelopes)).data() + next_offset(envelope, kernel), &next,
                sizeof(next));
  }

 private:
  static std::size_t next_offset(std::uint32_t envelope, const TurnKernel& kernel) {
    return envelope * kernel.envelope_words * sizeof(Word) + offsetof(EnvelopeHeader, next);
  }
};

}  // namespace kw::detail
