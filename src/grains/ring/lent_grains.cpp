#include "grains/ring/lent_grains.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "grains/engine.hpp"

namespace kw::detail {
namespace {

/// It comes last, if there is one.
std::size_t place_of_reply(std::span<const Word> actions) {
  std::size_t place = 0;
  while (place < actions.size() && action_of(actions[place]) != Action::reply)
    place += 1 + words_after(actions[place]);
  return place;
}

}  // namespace

LentGrains::LentGrains(const Population& population, const Directory& keys, Kernel kernel,
                       const RingShape& shape)
    : population_(population),
      kernel_(std::move(kernel)),
      shape_(shape),
      grains_(keys.size()),
      table_(ring_cursor_words + grains_ * shape.row_words()) {
  for (std::size_t grain = 0; grain < grains_; ++grain)
    std::copy_n(keys.key(grain), shape.key_words, &table_[place_of_state(grain) - shape.key_words]);
}

void LentGrains::lend(std::span<const std::byte> states, Stamp stamp) {
  const std::size_t size = population_.schema.state.size;
  for (std::size_t grain = 0; grain < grains_; ++grain)
    std::memcpy(&table_[place_of_state(grain)], &states[grain * size], size);
  table_[ring_stamp_cursor] = stamp.bits;
}

void LentGrains::copy_states(std::span<std::byte> states) const {
  const std::size_t size = population_.schema.state.size;
  for (std::size_t grain = 0; grain < grains_; ++grain)
    std::memcpy(&states[grain * size], &table_[place_of_state(grain)], size);
}

std::vector<Word> LentGrains::connect(std::span<Word> mailbox) {
  std::vector<Word> table = table_;
  mailbox_.emplace(shape_, mailbox);
  return table;
}

void LentGrains::hand(RingLetter&& letter) {
  const RingLetter& kept = in_hand.emplace_back(std::move(letter));
  if (mailbox_) mailbox_->post(kept);
}

bool LentGrains::collect() {
  const std::uint64_t before = turns;
  while (mailbox_ && !in_hand.empty()) {
    const RingLetter& letter = in_hand.front();
    const auto actions = mailbox_->fetch({&table_[place_of_state(letter.grain)], shape_.state_words});
    if (!actions) break;
    finish(letter, *actions);
    in_hand.pop_front();
  }
  return turns != before;
}

void LentGrains::finish(const RingLetter& letter, std::span<const Word> actions) {
  ++turns;
  ++finished.count;
  const Stamp stamp{table_[ring_stamp_cursor] = ring_turn_stamp(table_[ring_stamp_cursor], letter.sent.bits)};
  population_.engine.clock.observe(stamp);
  if (const std::exception_ptr error = failure_in(actions, kernel_, population_.schema)) {
    if (!letter.promise) return finished.turns.push_back({letter.grain, stamp, 0, error});
    ++finished.failed_asks;
    return letter.promise->fail(error);
  }
  const std::size_t reply = place_of_reply(actions);
  if (reply > 0) {
    finished.turns.push_back({letter.grain, stamp, reply, nullptr});
    finished.actions.insert(finished.actions.end(), actions.begin(),
                            actions.begin() + static_cast<std::ptrdiff_t>(reply));
  }
  if (!letter.promise) return;
  if (reply < actions.size()) letter.promise->set_value(std::as_bytes(actions.subspan(reply + 1)));
  letter.promise->release();
}

}  // namespace kw::detail
