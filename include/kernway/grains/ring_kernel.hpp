// The kernel that serves a ring. kernway_add_kernels compiles it for each grain type. Not for direct use.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include <kernway/grains/handlers.hpp>
#include <kernway/grains/ring_records.hpp>
#include <kernway/kernel.hpp>

namespace kw::detail {

template <class Grain>
inline constexpr RingShape ring_shape{words_for(sizeof(KeyOf<Grain>)), words_for(sizeof(Grain)),
                                      Handlers<Grain>::message_words, Handlers<Grain>::action_words};

template <class Grain>
class RingLoop {
 public:
  RingLoop(std::span<Word> mailbox, std::span<Word> table)
      : mailbox_(mailbox),
        table_(table),
        next_request_(table[ring_request_cursor]),
        next_result_(table[ring_result_cursor]),
        stamp_(table[ring_stamp_cursor]) {}

  void run(std::uint64_t polls, std::uint64_t turns) {
    store(ring_begun_word, 1);
    while (polls > 0 && turns > 0) {
      const Word stop = load(ring_stop_word);
      Request request;
      const bool has_request = receive(request);
      if (stop != 0) break;
      if (has_request) {
        take_turn(request);
        --turns;
      } else {
        --polls;
      }
    }
    table_[ring_request_cursor] = next_request_;
    table_[ring_result_cursor] = next_result_;
    table_[ring_stamp_cursor] = stamp_;
  }

 private:
  static constexpr RingShape shape = ring_shape<Grain>;
  static constexpr RingStream requests = shape.requests();
  static constexpr RingStream results = shape.results();
  static constexpr std::size_t head_words = shape.head_words();
  using StateWords = std::array<Word, shape.state_words>;

  struct Request {
    std::uint32_t grain;
    typename Handlers<Grain>::Envelope envelope;
  };

  [[nodiscard]] Word load(std::size_t place) const {
    return atomic_load(mailbox_[place], MemoryOrder::relaxed, MemoryScope::system);
  }
  void store(std::size_t place, Word word) const {
    atomic_store(mailbox_[place], word, MemoryOrder::relaxed, MemoryScope::system);
  }
  void put(std::uint64_t position, Piece piece) const {
    store(results.place_of(position), results.encode(position, piece));
  }

  /// False unless all of it has arrived. No load of the head waits for another.
  bool receive(Request& request) {
    std::uint64_t position = next_request_;
    Word late = 0;
    const auto next = [&] {
      const Word word = load(requests.place_of(position));
      late |= word ^ requests.lap_of(position++);
      return word;
    };
    const auto next_whole = [&] {
      const Word low = next();
      return join_halves(low, next());
    };
    const Piece address = piece_in(next());
    const Piece sent = piece_in(next());
    request.envelope.header.sent = join_halves(sent.data, next());
    for (std::size_t i = 0; i < head_words; ++i) request.envelope.message[i] = next_whole();
    if (late >> 48U != 0) return false;
    if constexpr (shape.message_words > head_words) {
      for (std::size_t i = head_words; i < sent.note; ++i) request.envelope.message[i] = next_whole();
      if (late >> 48U != 0) return false;
    }
    request.grain = address.data;
    request.envelope.header.kind = address.note & request_kind_mask;
    request.envelope.header.wants_reply = address.note & request_wants_reply;
    next_request_ = position;
    return true;
  }

  void take_turn(const Request& request) {
    const std::size_t row = ring_cursor_words + request.grain * shape.row_words();
    KeyOf<Grain> key;
    std::memcpy(static_cast<void*>(&key), &table_[row], sizeof(key));
    Grain state;
    std::memcpy(static_cast<void*>(&state), &table_[row + shape.key_words], sizeof(Grain));
    stamp_ = ring_turn_stamp(stamp_, request.envelope.header.sent);
    typename Handlers<Grain>::Actions actions;
    // Long before the silo is crowded, the ring turns to batches.
    const std::uint32_t words =
        Handlers<Grain>::take_turn(state, key, request.envelope, {stamp_}, false, actions);

    const std::uint64_t header = next_result_++;
    for (std::uint32_t i = 0; i < words; ++i) {
      put(next_result_++, {low_half(actions[i])});
      put(next_result_++, {high_half(actions[i])});
    }
    const std::uint64_t first_change = next_result_;
    keep(state, row + shape.key_words);
    put(header, {words, static_cast<std::uint16_t>(next_result_ - first_change)});
  }

  void keep(const Grain& state, std::size_t first) {
    StateWords after;
    after[shape.state_words - 1] = 0;
    if constexpr (!std::is_empty_v<Grain>) std::memcpy(after.data(), &state, sizeof(Grain));
    for (std::size_t i = 0; i < shape.state_words; ++i) {
      const Word difference = after[i] ^ table_[first + i];
      if (difference == 0) continue;
      table_[first + i] = after[i];
      if (low_half(difference) != 0)
        put(next_result_++, {low_half(after[i]), static_cast<std::uint16_t>(2 * i)});
      if (high_half(difference) != 0)
        put(next_result_++, {high_half(after[i]), static_cast<std::uint16_t>(2 * i + 1)});
    }
  }

  std::span<Word> mailbox_;
  std::span<Word> table_;
  std::uint64_t next_request_;
  std::uint64_t next_result_;
  std::uint64_t stamp_;
};

/// One item. It ends when it is asked to, after so many polls in vain, or after so many turns.
template <class Grain>
KW_KERNEL void serve_ring(std::span<Word> mailbox, std::span<Word> table, std::uint64_t polls,
                          std::uint64_t turns) {
  RingLoop<Grain>(mailbox, table).run(polls, turns);
}

}  // namespace kw::detail
