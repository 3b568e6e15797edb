#include "grains/ring/detour.hpp"

#include <algorithm>
#include <utility>

#include "grains/engine.hpp"

namespace kw::detail {
namespace {

/// Starts the silo too, as any message does.
void ask_silo(Engine& engine, Request::After after, std::function<void()> act) {
  try {
    engine.inbox.submit({after, [act = std::move(act)](const std::shared_ptr<Promise>&) { act(); },
                         std::make_shared<Promise>(engine.trouble)});
    engine.inbox.start();
  } catch (const Error&) {
    return;  // The silo is closing, and will shut the ring.
  }
}

}  // namespace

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
  unmarked_ = {unmarked_.count + 1, std::min(unmarked_.first_number, letter.number)};
  ++letters_so_far;
  is_unmarked = true;
}

void RingDetour::mark(std::function<void()> passed) {
  marked_ = std::exchange(unmarked_, {});
  is_unmarked = false;
  // Usually one round is enough. The other way also waits for other grain types, whose turns may be long.
  ask_silo(population_.engine, Request::After::nothing,
           [&population = population_, passed = std::move(passed)] {
             if (population.engine.backlog.is_empty() && !population.has_work()) return passed();
             ask_silo(population.engine, Request::After::callers_messages, passed);
           });
}

}  // namespace kw::detail
