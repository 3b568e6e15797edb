#include "grains/ring/detour.hpp"

#include <utility>

#include "grains/engine.hpp"

namespace kw::detail {

void RingDetour::send(const RingLetter& letter) {
  const unsigned flags = LetterHeader::from_caller | (letter.promise ? unsigned{LetterHeader::asks} : 0U);
  const Mailing mailing{.header = population_.header_for(letter.kind, flags),
                        .count = 1,
                        .keys = reinterpret_cast<const std::byte*>(keys_.key(letter.grain)),
                        .key_words = population_.schema.key.words,
                        .messages = reinterpret_cast<const std::byte*>(letter.message.data()),
                        .message_bytes = letter.message.size(),
                        .stamp = letter.sent,
                        .promise = letter.promise};
  try {
    population_.engine.inbox.admit(mailing, population_.admissions, Sender::ring);
  } catch (const Error&) {
    if (letter.promise) letter.promise->fail(std::current_exception());
  }
  if (unmarked_.count++ == 0) unmarked_.first_number = letter.number;
  ++letters_so_far;
  is_unmarked = true;
}

void RingDetour::mark(std::function<void()> passed) {
  marked_ = std::exchange(unmarked_, {});
  is_unmarked = false;
  Engine& engine = population_.engine;
  try {
    engine.inbox.submit({Request::After::callers_messages,
                         [passed = std::move(passed)](const std::shared_ptr<Promise>&) { passed(); },
                         std::make_shared<Promise>(engine.trouble)});
  } catch (const Error&) {
    return;  // The silo has ended, and is about to shut the ring.
  }
}

}  // namespace kw::detail
