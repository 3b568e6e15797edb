// What a ring and its resident kernel hand each other. Not for direct use.
//
// They share a mailbox with two circular streams of words: requests and results. Each word carries the lap in
// which it was written, so a reader can tell from the word alone that it has arrived. Nothing needs a fence,
// and all words of a request cross the bus at once.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include <kernway/grains/records.hpp>

namespace kw::detail {

/// The most requests whose results the host has not yet read.
inline constexpr std::size_t ring_window = 32;

/// The mailbox's first words, a pair of cache lines for each. The host asks the kernel to end, and the kernel
/// says that it has begun.
inline constexpr std::size_t ring_stop_word = 0;
inline constexpr std::size_t ring_begun_word = 16;
inline constexpr std::size_t ring_control_words = 32;

/// A word of a stream: 32 bits of data, a note of 16 bits, and the lap.
struct RingPiece {
  std::uint32_t data = 0;
  std::uint16_t note = 0;
};

struct RingStream {
  /// It gets a power of two.
  constexpr RingStream(std::size_t first, std::size_t least_words)
      : first(first),
        words(std::bit_ceil(least_words)),
        lap_shift(static_cast<unsigned>(std::countr_zero(words))) {}

  std::size_t first;
  std::size_t words;
  unsigned lap_shift;

  [[nodiscard]] constexpr std::size_t place_of(std::uint64_t position) const {
    return first + (position & (words - 1));
  }
  /// Laps count from 1, so a stream starts as zeros.
  [[nodiscard]] constexpr Word lap_of(std::uint64_t position) const {
    return ((position >> lap_shift) + 1) << 48U;
  }
  [[nodiscard]] constexpr Word encode(std::uint64_t position, RingPiece piece) const {
    return lap_of(position) | Word{piece.note} << 32U | piece.data;
  }
  [[nodiscard]] constexpr bool has_arrived(std::uint64_t position, Word word) const {
    return (word ^ lap_of(position)) >> 48U == 0;
  }
};

constexpr RingPiece piece_in(Word word) {
  return {static_cast<std::uint32_t>(word), static_cast<std::uint16_t>(word >> 32U)};
}
constexpr std::uint32_t low_half(Word word) { return static_cast<std::uint32_t>(word); }
constexpr std::uint32_t high_half(Word word) { return static_cast<std::uint32_t>(word >> 32U); }
constexpr Word join_halves(Word low, Word high) { return low_half(low) | high << 32U; }

/// A request: {grain, kind and flags}, {low half of `sent`, the message's words}, {high half}, and the halves
/// of the message's words, padded to whole stretches.
inline constexpr std::size_t request_header_pieces = 3;
inline constexpr std::uint16_t request_kind_mask = 0xff;
inline constexpr std::uint16_t request_wants_reply = 0x100;

// A result: {words of actions, number of changes}, the halves of the actions' words, and {half, its place}
// for each half-word of the state that the turn changed. So the host always has the states, and a fault loses
// no turn that anybody has seen.

/// The kernel's own memory is a table: these three words, and then a row of a key and a state for each grain.
inline constexpr std::size_t ring_request_cursor = 0;
inline constexpr std::size_t ring_result_cursor = 1;
inline constexpr std::size_t ring_stamp_cursor = 2;
inline constexpr std::size_t ring_cursor_words = 3;

/// Both sides work it out.
constexpr std::uint64_t ring_turn_stamp(std::uint64_t previous, std::uint64_t sent) {
  return std::max(previous, sent) + 1;
}

/// A grain type's sizes.
struct RingShape {
  std::size_t key_words;
  std::size_t state_words;
  /// The most that a message, and the actions of a turn, can take.
  std::size_t message_words;
  std::size_t action_words;

  /// So much of a message is read at once, and the first such stretch along with the header.
  [[nodiscard]] constexpr std::size_t stretch_words() const { return message_words < 6 ? message_words : 6; }
  [[nodiscard]] constexpr std::size_t padded(std::size_t words) const {
    return (words + stretch_words() - 1) / stretch_words() * stretch_words();
  }
  [[nodiscard]] constexpr std::size_t row_words() const { return key_words + state_words; }
  [[nodiscard]] constexpr RingStream requests() const {
    return {ring_control_words, ring_window * (request_header_pieces + 2 * padded(message_words))};
  }
  [[nodiscard]] constexpr RingStream results() const {
    return {requests().first + requests().words, ring_window * (1 + 2 * (action_words + state_words))};
  }
  [[nodiscard]] constexpr std::size_t mailbox_words() const { return results().first + results().words; }
};

}  // namespace kw::detail
