// The kernel that serves a ring. kernway_add_kernels compiles it for each grain type. Not for direct use.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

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
      const auto head = load_requests(next_request_, std::make_index_sequence<head_pieces>());
      if (stop != 0) break;
      Envelope envelope;
      if (receive(head, envelope)) {
        take_turn(piece_in(head[0]).data, envelope);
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
  static constexpr std::size_t stretch_words = shape.stretch_words();
  static constexpr std::size_t head_pieces = request_header_pieces + 2 * stretch_words;
  using Envelope = typename Handlers<Grain>::Envelope;
  using StateWords = std::array<Word, shape.state_words>;

  [[nodiscard]] Word load(std::size_t place) const {
    return atomic_load(mailbox_[place], MemoryOrder::relaxed, MemoryScope::system);
  }
  void store(std::size_t place, Word word) const {
    atomic_store(mailbox_[place], word, MemoryOrder::relaxed, MemoryScope::system);
  }
  void put(std::uint64_t position, RingPiece piece) const {
    store(results.place_of(position), results.encode(position, piece));
  }

  /// Without a loop, so that no load waits for the one before it.
  template <std::size_t... offsets>
  [[nodiscard]] std::array<Word, sizeof...(offsets)> load_requests(
      std::uint64_t position, std::index_sequence<offsets...> /*all*/) const {
    return {load(requests.place_of(position + offsets))...};
  }

  template <std::size_t count>
  static bool have_arrived(std::uint64_t position, const std::array<Word, count>& pieces) {
    return [&]<std::size_t... offsets>(std::index_sequence<offsets...> /*all*/) {
      return (requests.has_arrived(position + offsets, pieces[offsets]) && ...);
    }(std::make_index_sequence<count>());
  }

  /// Moves on to the next request, if all of this one has arrived.
  bool receive(const std::array<Word, head_pieces>& head, Envelope& envelope) {
    if (!have_arrived(next_request_, head)) return false;
    const std::uint16_t flags = piece_in(head[0]).note;
    envelope.header.kind = flags & request_kind_mask;
    envelope.header.wants_reply = flags & request_wants_reply;
    envelope.header.sent = join_halves(head[1], head[2]);
    [&]<std::size_t... words>(std::index_sequence<words...> /*all*/) {
      ((envelope.message[words] = join_halves(head[request_header_pieces + 2 * words],
                                              head[request_header_pieces + 2 * words + 1])),
       ...);
    }(std::make_index_sequence<stretch_words>());

    std::uint64_t position = next_request_ + head_pieces;
    if constexpr (shape.message_words > stretch_words) {
      const std::size_t words = piece_in(head[1]).note;
      for (std::size_t first = stretch_words; first < words; first += stretch_words) {
        const auto pieces = load_requests(position, std::make_index_sequence<2 * stretch_words>());
        if (!have_arrived(position, pieces)) return false;
        for (std::size_t i = 0; i < stretch_words && first + i < words; ++i)
          envelope.message[first + i] = join_halves(pieces[2 * i], pieces[2 * i + 1]);
        position += pieces.size();
      }
    }
    next_request_ = position;
    return true;
  }

  void take_turn(std::size_t grain, const Envelope& envelope) {
    const std::size_t row = ring_cursor_words + grain * shape.row_words();
    std::array<Word, shape.key_words> key_words;
    for (std::size_t i = 0; i < shape.key_words; ++i) key_words[i] = table_[row + i];
    const auto key = std::bit_cast<KeyOf<Grain>>(key_words);
    const std::size_t first = row + shape.key_words;
    StateWords before;
    for (std::size_t i = 0; i < shape.state_words; ++i) before[i] = table_[first + i];
    auto& state = *reinterpret_cast<Grain*>(&table_[first]);
    stamp_ = ring_turn_stamp(stamp_, envelope.header.sent);
    typename Handlers<Grain>::Actions actions;
    // Long before the silo is crowded, the ring turns to batches.
    const std::uint32_t words = Handlers<Grain>::take_turn(state, key, envelope, {stamp_}, false, actions);

    const std::uint64_t header = next_result_++;
    for (std::uint32_t i = 0; i < words; ++i) {
      put(next_result_++, {low_half(actions[i])});
      put(next_result_++, {high_half(actions[i])});
    }
    const std::uint64_t first_change = next_result_;
    put_changes(before, first);
    put(header, {words, static_cast<std::uint16_t>(next_result_ - first_change)});
  }

  void put_changes(const StateWords& before, std::size_t first) {
    for (std::size_t i = 0; i < shape.state_words; ++i) {
      const Word after = table_[first + i];
      const Word difference = after ^ before[i];
      if (difference == 0) continue;
      const auto place = static_cast<std::uint16_t>(2 * i);
      if (low_half(difference) != 0) put(next_result_++, {low_half(after), place});
      if (high_half(difference) != 0)
        put(next_result_++, {high_half(after), static_cast<std::uint16_t>(place + 1)});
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
  // A kernel that asks only for its group gets scalar code on the CPU.
  if (group_id() == 0) RingLoop<Grain>(mailbox, table).run(polls, turns);
}

}  // namespace kw::detail
