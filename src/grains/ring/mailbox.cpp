#include "grains/ring/mailbox.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

namespace kw::detail {

RingMailbox::RingMailbox(const RingShape& shape, std::span<Word> memory)
    : shape_(shape),
      requests_(shape.requests()),
      results_(shape.results()),
      memory_(memory),
      pieces_(2 * (shape.action_words + shape.state_words)) {
  std::ranges::fill(memory.subspan(ring_control_words), 0);
}

void RingMailbox::post(const RingLetter& letter) {
  // The kernel takes the cache line back whenever it can, so the stores follow each other closely.
  const RingStream stream = requests_;
  Word* const memory = memory_.data();
  std::uint64_t position = next_request_;
  const auto put = [&](RingPiece piece) {
    std::atomic_ref(memory[stream.place_of(position)])
        .store(stream.encode(position, piece), std::memory_order_relaxed);
    ++position;
  };
  const std::size_t bytes = letter.message.size();
  const std::size_t words = words_for(bytes);
  const std::size_t padded = shape_.padded(words);
  put({letter.grain, static_cast<std::uint16_t>(letter.kind | (letter.promise ? request_wants_reply : 0U))});
  put({low_half(letter.sent.bits), static_cast<std::uint16_t>(words)});
  put({high_half(letter.sent.bits)});
  for (std::size_t i = 0; i < padded; ++i) {
    Word word = 0;
    const std::size_t first = i * sizeof(Word);
    if (first + sizeof(Word) <= bytes) {
      std::memcpy(&word, &letter.message[first], sizeof(Word));
    } else if (first < bytes) {
      std::memcpy(&word, &letter.message[first], bytes - first);
    }
    put({low_half(word)});
    put({high_half(word)});
  }
  next_request_ = position;
}

std::optional<std::span<const Word>> RingMailbox::fetch(std::span<Word> state) {
  std::uint64_t position = next_result_;
  const auto take = [&](Word& word) {
    word = std::atomic_ref(memory_[results_.place_of(position)]).load(std::memory_order_relaxed);
    return results_.has_arrived(position++, word);
  };
  Word header = 0;
  if (!take(header)) return std::nullopt;
  const std::size_t action_words = piece_in(header).data;
  const std::span pieces = std::span(pieces_).first(2 * action_words + piece_in(header).note);
  if (!std::ranges::all_of(pieces, take)) return std::nullopt;
  next_result_ = position;

  for (const Word word : pieces.subspan(2 * action_words)) {
    const RingPiece change = piece_in(word);
    Word& whole = state[change.note / 2];
    whole =
        change.note % 2 == 0 ? join_halves(change.data, high_half(whole)) : join_halves(whole, change.data);
  }
  for (std::size_t i = 0; i < action_words; ++i) pieces[i] = join_halves(pieces[2 * i], pieces[2 * i + 1]);
  return pieces.first(action_words);
}

}  // namespace kw::detail
