#include "grains/resident/resident_turn.hpp"

#include <array>
#include <memory>
#include <utility>

#include <fmt/format.h>

#include "bridge/escort.hpp"
#include "grains/engine.hpp"
#include "runtime/access.hpp"
#include "runtime/buffer_state.hpp"

namespace kw::detail {
namespace {

constexpr std::size_t resident_outbox_mib = 16;
constexpr std::size_t resident_outbox_words = words_for(resident_outbox_mib << 20U);

}  // namespace

TurnAttempt::TurnAttempt(Population& population, const ResidentType& type, ResidentGrain& grain,
                         Device device)
    : letter(grain.letters.front().data()),
      stamp(population.engine.clock.tick()),
      state(grain.state),
      holdings(grain.holdings),
      population_(population),
      type_(type),
      safeguard_(grain.safeguard),
      device_(device),
      is_crowded_(population.engine.is_crowded()) {}

void TurnAttempt::run() {
  const std::shared_ptr<const Savepoints> before = safeguard_.hold(holdings);
  {
    Escort escort(bridge(), device_);
    try {
      call_handler();
    } catch (...) {
      error = std::current_exception();
    }
    // What the handler threw may only have followed from it.
    if (std::exception_ptr of_a_launch = escort.wait()) error = std::move(of_a_launch);
    saw_retry = escort.saw_retry();
  }
  try {
    if (!error) changed_blocks = holdings.update(*before, added_, state);
  } catch (...) {
    error = std::current_exception();
  }
  added_.clear();
  if (error) safeguard_.undo();
}

void TurnAttempt::call_handler() {
  // Pages that no turn has reached take no memory.
  thread_local const auto room = std::make_unique_for_overwrite<std::array<Word, resident_outbox_words>>();
  const Schema& schema = population_.schema;
  Outbox outbox{room->data(), resident_outbox_words};
  type_.take_turn({state, std::as_bytes(std::span(letter.key(), schema.key.words)), letter.header().kind,
                   std::as_bytes(letter.message(schema.key.words)), stamp, letter.sent(), outbox, reply,
                   *this});
  if (outbox.has_overflowed) {
    throw Error(fmt::format("a handler of grain type {:?} sent more than {} MiB in one turn", schema.name,
                            resident_outbox_mib));
  }
  if (outbox.adds_load && is_crowded_)
    std::rethrow_exception(
        failure_in(std::array{action_word(Action::fail_crowded, 0, 0)}, type_.outline, schema));
  actions.assign(outbox.words, outbox.words + outbox.used);
}

const Bridge& TurnAttempt::bridge() const { return population_.engine.bridge; }

UntypedBuffer TurnAttempt::find(std::uint64_t id) const {
  if (id == 0) return {};
  if (const UntypedBuffer* held = holdings.find(id)) return *held;
  if (const auto added = added_.find(id); added != added_.end()) return added->second;
  throw Error(fmt::format(
      "a handler of grain type {:?} used a kw::ResidentBuffer that is another grain's, or that its "
      "state no longer held; a buffer cannot travel in a message",
      population_.schema.name));
}

std::uint64_t TurnAttempt::keep(UntypedBuffer buffer) {
  if (buffer.size_bytes() == 0) return 0;
  const BufferSlice& slice = Access::state(buffer);
  // Others must not change it between turns, and it must not depend on a file that it was loaded from.
  if (slice.buffer.use_count() > 1 || slice.size != slice.buffer->size || slice.buffer->origin) {
    UntypedBuffer copy(slice.size, 1, slice.buffer->alignment);
    buffer.read_in_place([&](Bytes bytes) { copy.write(bytes); });
    buffer = copy;
  }
  // Stamps never repeat, in later processes either.
  const std::uint64_t id = mix_bits(population_.engine.clock.tick().bits);
  added_.emplace(id, std::move(buffer));
  return id;
}

}  // namespace kw::detail
