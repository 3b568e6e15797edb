#include "grains/population.hpp"

#include <algorithm>
#include <utility>

#include "grains/engine.hpp"
#include "grains/validation.hpp"

namespace kw::detail {
namespace {

void keep_sorted_from(std::span<const Word> first, std::vector<Word>& keys) {
  const std::size_t words = first.size();
  if (words == 1) {
    std::erase_if(keys, [&](Word key) { return key < first[0]; });
    std::ranges::sort(keys);
    return;
  }
  const auto is_before = [words](const Word* one, const Word* other) {
    return std::lexicographical_compare(one, one + words, other, other + words);
  };
  std::vector<const Word*> kept;
  for (std::size_t at = 0; at < keys.size(); at += words) {
    if (!is_before(&keys[at], first.data())) kept.push_back(&keys[at]);
  }
  std::ranges::sort(kept, is_before);
  std::vector<Word> sorted;
  sorted.reserve(kept.size() * words);
  for (const Word* key : kept) sorted.insert(sorted.end(), key, key + words);
  keys = std::move(sorted);
}

}  // namespace

Population::Population(Engine& engine, Schema schema, GrainOptions options, std::int64_t bytes_for_turn)
    : engine(engine),
      schema(std::move(schema)),
      options(std::move(options)),
      id(hash_of_text(this->schema.name)),
      bytes_for_turn(bytes_for_turn),
      timers(this->schema, engine.options.store.has_value()) {
  validate(this->options);
}

LetterHeader Population::header_for(std::size_t kind, unsigned flags) const {
  const std::size_t words = Letter::key_offset + schema.key.words + schema.message_words(kind) +
                            ((flags & LetterHeader::asks) != 0 ? 1 : 0);
  return {index_, static_cast<std::uint8_t>(kind), static_cast<std::uint8_t>(flags),
          static_cast<std::uint16_t>(words)};
}

void Population::attach(std::uint16_t index) {
  const TypeContents contents = engine.store().attach(schema, options.migrations);
  index_ = index;
  stored_type_ = contents.type;
  counts.evicted = contents.grain_count;
  timers.restore(contents.timers);
  journal.restore(contents);
  for (const StoredMessage& stored : contents.messages) {
    const unsigned flags =
        LetterHeader::from_store | (stored.goes_onward ? unsigned{LetterHeader::broadcasts} : 0U);
    engine.backlog.post(*this, stored.kind, engine.backlog.ledger.open_wave(), stored.sent, stored.key,
                        stored.message, flags);
  }
  publish();
}

void Population::scan_evicted(const Store::Visitor& visit) {
  if (counts.evicted == 0) return;
  engine.store().scan(stored_type_, [&](const Word* key, std::span<const std::byte> state) {
    if (!is_active(key)) visit(key, state);
  });
}

std::vector<Word> Population::keys_from(const Word* first) {
  std::vector<Word> keys;
  engine.insist([&] {
    keys.clear();
    scan_evicted([&](const Word* key, Bytes) { keys.insert(keys.end(), key, key + schema.key.words); });
  });
  append_active_keys(keys);
  // A checkpoint can then tell with one key how far a broadcast has got.
  if (engine.options.store) keep_sorted_from({first, schema.key.words}, keys);
  return keys;
}

TypeChanges Population::capture() {
  TypeChanges changes{.type = stored_type_, .timers = timers.take_changes()};
  capture_grains(changes);
  if (const std::optional<Membership>& member = engine.membership) {
    journal.capture(changes, engine.round_time() -
                                 std::chrono::floor<std::chrono::microseconds>(member->event_retention));
  }
  return changes;
}

void Population::note_durable(const TypeChanges& changes) {
  counts.states_stored += changes.keys.size() / schema.key.words;
  note_grains_durable();
  if (engine.membership && !changes.chunks.empty()) {
    journal.note_durable(changes);
    engine.membership->on_journaled();
  }
  publish();
}

StoredMessage Population::stored_form_of(Letter letter) const {
  const LetterHeader header = letter.header();
  const std::span message = letter.message(schema.key.words);
  StoredMessage stored{{letter.key(), letter.key() + schema.key.words},
                       header.kind,
                       letter.sent(),
                       {message.begin(), message.end()}};
  if (!header.has(LetterHeader::broadcasts)) return stored;
  stored.goes_onward = std::ranges::any_of(stored.key, [](Word word) { return word != 0; });
  if (!stored.goes_onward) stored.key.clear();
  return stored;
}

void Population::publish() {
  const std::lock_guard lock(publishing_);
  published_counts_ = counts;
  published_timers_ = timers.size();
  published_occupancy_ = {.devices = std::move(published_occupancy_.devices)};
  published_occupancy_.devices.clear();
  measure(published_occupancy_);
}

GrainStatistics Population::statistics() const {
  engine.trouble->throw_if_forked();
  const std::lock_guard lock(publishing_);
  const Counts& so_far = published_counts_;
  const Occupancy& occupancy = published_occupancy_;
  const auto queued = static_cast<std::int64_t>(admissions.admitted - so_far.turns) + so_far.posted;
  GrainStatistics statistics{.active = occupancy.active,
                             .evicted = so_far.evicted,
                             .queued = static_cast<std::uint64_t>(std::max<std::int64_t>(queued, 0)),
                             .timers = published_timers_,
                             .state_bytes = occupancy.state_bytes,
                             .overhead_bytes = occupancy.overhead_bytes,
                             .handled = so_far.turns - so_far.failed,
                             .failed = so_far.failed,
                             .rejected = admissions.rejected,
                             .duplicates = admissions.duplicates,
                             .sent = so_far.sent,
                             .events = so_far.events,
                             .activations = so_far.activations,
                             .evictions = so_far.evictions,
                             .batches = occupancy.batches,
                             .retries = occupancy.retries,
                             .shard_moves = occupancy.shard_moves,
                             .states_stored = so_far.states_stored};
  for (const auto& [device, shards] : occupancy.devices) statistics.shards[*device] += shards;
  return statistics;
}

}  // namespace kw::detail
