// What the silo and the kernels that take turns hand each other. Not for direct use.
#pragma once

#include <cstddef>
#include <cstdint>

namespace kw::detail {

using Word = std::uint64_t;

constexpr std::size_t words_for(std::size_t bytes) { return (bytes + sizeof(Word) - 1) / sizeof(Word); }

/// What a turn asks of the silo. Each record starts with a word from action_word().
enum class Action : std::uint8_t {
  reply,         ///< The reply.
  send,          ///< The target's grain_id, its key, and the message.
  broadcast,     ///< The target's grain_id, and the message.
  emit,          ///< The event.
  set_timer,     ///< The delay in microseconds, and the message.
  cancel_timer,  ///< Nothing.
  fail_check,    ///< A Caught. This and the two below stand alone in their turn.
  fail_outbox,   ///< Nothing.
  fail_crowded,  ///< Nothing.
};

/// `kind` is that of the message or the event, and `words` counts those that follow.
constexpr Word action_word(Action action, std::uint32_t kind, std::size_t words) {
  return static_cast<Word>(action) | Word{kind} << 8U | Word{words} << 32U;
}
constexpr Action action_of(Word word) { return static_cast<Action>(word & 0xffU); }
constexpr std::uint32_t kind_of(Word word) { return static_cast<std::uint32_t>(word) >> 8U; }
constexpr std::size_t words_after(Word word) { return word >> 32U; }

/// A turn with actions writes these two words ahead of them: the envelope's place with the actions' words
/// above it, and the turn's stamp.
inline constexpr std::size_t turn_header_words = 2;

inline constexpr std::uint32_t no_envelope = ~std::uint32_t{0};

/// What precedes a message's bytes.
struct EnvelopeHeader {
  std::uint64_t sent;
  /// The grain's next message in this batch.
  std::uint32_t next;
  std::uint16_t kind;
  std::uint16_t wants_reply;
};

/// One grain's share of a batch.
struct Slice {
  /// Other values of `origin` are places in the buffer of states in transit.
  static constexpr std::uint32_t is_active = ~std::uint32_t{0};
  static constexpr std::uint32_t is_new = is_active - 1;

  std::uint32_t slot;
  std::uint32_t first_envelope;
  std::uint32_t origin;
};

struct BatchHeader {
  /// A grain's turns count up from it.
  std::uint64_t stamp = 0;
  /// Each item first copies its state to the same place among the copies, and says that it has.
  bool makes_copies = false;
  bool takes_turns = true;
  /// The silo has no room for more, so a turn that sends or emits fails.
  bool is_crowded = false;
};

}  // namespace kw::detail
