#include "grains/effects.hpp"

#include <utility>

#include <fmt/format.h>

#include "bridge/routing/route.hpp"
#include "grains/engine.hpp"
#include "runtime/reflection.hpp"

namespace kw::detail {
namespace {

/// Journals the message for each other shard that it goes to. Returns whether it goes to this one.
bool share_out(const Membership& member, Population& target, const JournalRecord& message) {
  if (message.key.empty()) {
    for (Channel shard = 0; shard < member.shards; ++shard) {
      if (shard != member.shard) target.journal.append(shard, message);
    }
    return true;
  }
  const Channel shard = shard_of(target.schema.key, message.key.data(), member.shards);
  if (shard != member.shard) target.journal.append(shard, message);
  return shard == member.shard;
}

}  // namespace

std::exception_ptr failure_in(std::span<const Word> actions, const Kernel& kernel, const Schema& schema) {
  if (actions.empty()) return nullptr;
  switch (action_of(actions[0])) {
    case Action::fail_check:
      return std::make_exception_ptr(
          describe_caught(kernel, value_from<Caught>(std::as_bytes(actions.subspan(1)))));
    case Action::fail_outbox:
      return std::make_exception_ptr(Error(
          fmt::format("a handler of grain type {:?} sent more in one turn than its outbox holds; give the "
                      "type a larger `static constexpr std::size_t outbox_bytes`",
                      schema.name)));
    case Action::fail_crowded:
      return std::make_exception_ptr(QueueFullError(
          fmt::format("a handler of grain type {:?} could not send or emit, since the silo has max_in_flight "
                      "messages, events and replies waiting",
                      schema.name)));
    default:
      return nullptr;
  }
}

void Effects::expect(std::shared_ptr<Promise> promise) {
  const Promise* address = promise.get();
  open_.emplace(address, std::move(promise));
}

void Effects::apply(const TakenTurn& turn, std::span<const Word> actions) {
  while (!actions.empty()) {
    const Word action = actions[0];
    const std::span operands = actions.subspan(1, words_after(action));
    actions = actions.subspan(1 + operands.size());
    switch (action_of(action)) {
      case Action::reply:
        if (turn.promise != nullptr) turn.promise->set_value(std::as_bytes(operands));
        break;
      case Action::send:
      case Action::broadcast:
        send(turn, action, operands);
        break;
      case Action::emit:
        emit(turn, kind_of(action), operands);
        break;
      case Action::set_timer:
        turn.population.timers.set(turn.key, kind_of(action),
                                   engine_.round_time() + std::chrono::microseconds(operands[0]),
                                   operands.subspan(1));
        break;
      case Action::cancel_timer:
        turn.population.timers.cancel(turn.key, kind_of(action));
        break;
      default:
        throw Error(fmt::format("a device returned the unknown action {:#x}", action));
    }
  }
}

void Effects::send(const TakenTurn& turn, Word action, std::span<const Word> operands) {
  Population* target = engine_.population_with_id(operands[0]);
  const std::uint32_t kind = kind_of(action);
  const std::size_t key_words =
      target != nullptr && action_of(action) == Action::send ? target->schema.key.words : 0;
  // Another type of the same name may have other messages.
  if (target == nullptr || kind >= target->schema.messages.size() ||
      operands.size() != 1 + key_words + target->schema.message_words(kind)) {
    return report(
        turn, std::make_exception_ptr(
                  Error("a handler sent a message to a grain type that this silo does not have, and it was "
                        "dropped; make a kw::Grains for every type before the first message")));
  }
  const JournalRecord message{kind, turn.stamp, operands.subspan(1, key_words),
                              operands.subspan(1 + key_words)};
  ++turn.population.counts.sent;
  if (engine_.membership && !share_out(*engine_.membership, *target, message)) return;
  engine_.backlog.post(*target, kind, turn.wave, turn.stamp, message.key, message.value);
}

void Effects::emit(const TakenTurn& turn, std::uint32_t kind, std::span<const Word> event) {
  Population& source = turn.population;
  ++source.counts.events;
  if (engine_.membership)
    source.journal.append(event_channel, {kind, turn.stamp, {turn.key, source.schema.key.words}, event});
  if (!source.subscribers.has_any()) return;
  const std::size_t key_words = source.schema.key.words;
  outputs_.events.push_back(
      {&source, turn.stamp, kind, static_cast<std::uint32_t>(key_words + event.size())});
  outputs_.event_words.insert(outputs_.event_words.end(), turn.key, turn.key + key_words);
  outputs_.event_words.insert(outputs_.event_words.end(), event.begin(), event.end());
}

void Effects::fail(const TakenTurn& turn, const std::exception_ptr& error) {
  ++turn.population.counts.failed;
  if (turn.promise != nullptr) {
    turn.promise->set_error(error);
  } else {
    report(turn, error);
  }
}

void Effects::report(const TakenTurn& turn, const std::exception_ptr& error) {
  const Schema& schema = turn.population.schema;
  outputs_.failures.push_back({schema.name, spell_key(schema.key, turn.key), error, words_of(error)});
}

void Effects::report(const std::exception_ptr& error) {
  outputs_.failures.push_back({.error = error, .what = words_of(error)});
}

void Effects::answer(Promise* promise) {
  outputs_.replies.push_back(std::move(open_.extract(promise).mapped()));
}

void Effects::dispatch() {
  engine_.checkpoints.hold_for_commit(outputs_);
  engine_.courier.deliver(outputs_);
}

void Effects::abandon(const std::exception_ptr& error) {
  for (const auto& [address, promise] : std::exchange(open_, {})) promise->fail(error);
  outputs_.fail_waiters(error);
}

}  // namespace kw::detail
