#include "grains/shards/shard.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "grains/engine.hpp"
#include "grains/shards/culprits.hpp"
#include "grains/shards/kernel_population.hpp"

namespace kw::detail {

Shard::Shard(KernelPopulation& population)
    : directory(population.schema.key.words),
      states(population.engine.placement, population.kernel),
      population_(population),
      kernel_(population.kernel),
      max_turns_(static_cast<std::uint32_t>(population.engine.options.max_turns)),
      tracks_changes_(population.engine.options.store.has_value()) {}

void Shard::make_room() {
  room_ += std::max<std::size_t>(room_ / 4, 4);
  arrivals_.resize(room_);
  batch_.envelopes.resize(room_ * kernel_.envelope_words);
}

std::int64_t Shard::resume(std::int64_t turns) {
  Ledger& ledger = population_.engine.backlog.ledger;
  resumed_words_.clear();
  for (auto& [slot, mailbox] : mailboxes_) {
    const auto first = mailbox.words.begin() + static_cast<std::ptrdiff_t>(mailbox.next);
    for (std::int64_t letters = 0; letters < turns && mailbox.next < mailbox.words.size(); ++letters) {
      const LetterHeader header = Letter(&mailbox.words[mailbox.next]).header();
      ledger.remove(header);
      mailbox.next += header.words;
    }
    const auto rest = mailbox.words.begin() + static_cast<std::ptrdiff_t>(mailbox.next);
    resumed_words_.insert(resumed_words_.end(), first, rest);
    if (2 * mailbox.next >= mailbox.words.size()) {
      mailbox.words.erase(mailbox.words.begin(), rest);
      mailbox.next = 0;
    }
  }
  for_each_letter(resumed_words_, [&](Letter letter) {
    take(letter, letter.header(), {letter.key(), kernel_.key_words}, letter.message(kernel_.key_words));
  });
  resumed_ = arrived_;
  return static_cast<std::int64_t>(resumed_);
}

void Shard::start() {
  if (arrived_ == 0 && touches_.empty()) return;
  group();
  load_evicted();
  Engine& engine = population_.engine;
  const std::size_t most_turns = std::min<std::size_t>(max_turns_, arrived_);
  batch_.header = {.stamp = engine.clock.tick(most_turns + 1).bits, .is_crowded = engine.is_crowded()};
  batch_.slots = directory.size();
  note_size();
  states.start(batch_);
}

void Shard::group() {
  first_mark_ = population_.next_mark;
  const std::size_t most_slices = arrived_ + touches_.size();
  room_ = arrived_;
  arrivals_.resize(arrived_);
  batch_.envelopes.resize(arrived_ * kernel_.envelope_words);
  batch_.slices.resize(most_slices);
  batch_.keys.resize(most_slices * kernel_.key_words);
  tails_.resize(most_slices);
  slice_count_ = 0;

  for (const Touch& touch : touches_) {
    const std::size_t slice = slice_of(directory.find_or_add(touch.key), touch.key, no_envelope);
    if (touch.state != nullptr) bring_in(slice, {touch.state, kernel_.state_bytes});
  }
  touches_.clear();
  if (resumed_ > 0) {
    group_arrivals(0, resumed_);
    // Newer letters must go behind those that are left.
    for (const auto& [slot, mailbox] : mailboxes_) {
      if (!mailbox.words.empty()) tails_[directory.mark(slot) - first_mark_].turns = max_turns_;
    }
  }
  group_arrivals(resumed_, arrived_);
  std::erase_if(mailboxes_, [](const auto& entry) { return entry.second.words.empty(); });

  batch_.slices.resize(slice_count_);
  batch_.keys.resize(slice_count_ * kernel_.key_words);
  population_.next_mark += slice_count_;
}

[[gnu::always_inline]] inline std::uint32_t Shard::slice_of(Directory::Found grain, const Word* key,
                                                            std::uint32_t first_envelope) {
  Word& mark = directory.mark(grain.slot);
  if (mark >= first_mark_) return static_cast<std::uint32_t>(mark - first_mark_);
  if (tracks_changes_ && mark < population_.captured_mark) changed_.push_back(grain.slot);
  const std::uint32_t slice = slice_count_++;
  mark = first_mark_ + slice;
  tails_[slice] = {first_envelope, first_envelope == no_envelope ? 0U : 1U};
  batch_.slices[slice] = {grain.slot, first_envelope, grain.is_added ? Slice::is_new : Slice::is_active};
  copy_words(key, kernel_.key_words, &batch_.keys[slice * kernel_.key_words]);
  if (grain.is_added) added_slices_.push_back(slice);
  return slice;
}

void Shard::group_arrivals(std::size_t first, std::size_t end) {
  constexpr std::size_t lead = 24;
  Arrival* const arrivals = arrivals_.data();
  const bool has_short_keys = kernel_.key_words == 1;
  for (std::size_t place = first; place < end; ++place) {
    if (place + 2 * lead < end) directory.prefetch_entry(arrivals[place + 2 * lead].tag);
    if (place + lead < end)
      arrivals[place + lead].guessed_slot = directory.guess_slot(arrivals[place + lead].tag);
    Arrival& arrival = arrivals[place];
    const Word* key = has_short_keys ? &arrival.first_key_word : arrival.letter.key();
    const Directory::Found grain = directory.find_or_add(key, arrival.tag, arrival.guessed_slot);
    const auto envelope = static_cast<std::uint32_t>(place);
    const std::uint32_t slice = slice_of(grain, key, envelope);
    Tail& tail = tails_[slice];
    if (tail.envelope == envelope) continue;
    if (tail.turns == max_turns_) {
      keep(grain.slot, arrival);
      continue;
    }
    if (tail.envelope == no_envelope) {
      batch_.slices[slice].first_envelope = envelope;
    } else {
      batch_.link(tail.envelope, envelope, kernel_);
    }
    tail = {envelope, tail.turns + 1};
  }
}

void Shard::keep(std::uint32_t slot, Arrival& arrival) {
  std::vector<Word>& words = mailboxes_[slot].words;
  words.insert(words.end(), arrival.letter.words().begin(), arrival.letter.words().end());
  population_.engine.backlog.ledger.add(arrival.letter.header());
  arrival.tag = Arrival::is_kept;
  ++kept_;
}

void Shard::bring_in(std::size_t slice, std::span<const std::byte> state) {
  batch_.slices[slice].origin = static_cast<std::uint32_t>(batch_.in_transit.size() / state.size());
  batch_.in_transit.insert(batch_.in_transit.end(), state.begin(), state.end());
}

void Shard::load_evicted() {
  Population::Counts& counts = population_.counts;
  counts.activations += added_slices_.size();
  if (counts.evicted == 0 || added_slices_.empty()) return;
  std::vector<Word> keys(added_slices_.size() * kernel_.key_words);
  for (std::size_t i = 0; i < added_slices_.size(); ++i)
    copy_words(&batch_.keys[added_slices_[i] * kernel_.key_words], kernel_.key_words,
               &keys[i * kernel_.key_words]);
  Engine& engine = population_.engine;
  engine.insist([&] {
    engine.store().load(population_.stored_type(), keys, [&](std::size_t place, Bytes state) {
      // An attempt that failed may have got this far.
      if (batch_.slices[added_slices_[place]].origin != Slice::is_new) return;
      bring_in(added_slices_[place], state);
      --counts.evicted;
    });
  });
}

void Shard::finish() {
  if (slice_count_ == 0) return;
  Effects& effects = population_.engine.effects;
  if (const std::exception_ptr error = states.finish(batch_, outbox_)) {
    for (const Culprit& culprit : run_around_culprits(states, kernel_, batch_, error, outbox_)) {
      const Letter letter = arrivals_[culprit.envelope].letter;
      effects.fail({population_, letter.key(), {}, letter.header().wave, letter.promise()}, culprit.error);
    }
  }
  carry_out(outbox_);
  for (const std::size_t place : asks_) {
    if (arrivals_[place].tag != Arrival::is_kept) effects.answer(arrivals_[place].letter.promise());
  }
  population_.counts.turns += arrived_ - kept_;
  ++batches;

  // The next batch writes over the longer lists, which saves clearing them.
  arrived_ = resumed_ = kept_ = slice_count_ = 0;
  batch_.in_transit.clear();
  asks_.clear();
  added_slices_.clear();
  outbox_.clear();
}

void Shard::carry_out(std::span<const Word> outbox) {
  Effects& effects = population_.engine.effects;
  while (!outbox.empty()) {
    const Letter letter = arrivals_.at(static_cast<std::uint32_t>(outbox[0])).letter;
    const TakenTurn turn{population_, letter.key(), {outbox[1]}, letter.header().wave, letter.promise()};
    const std::span actions = outbox.subspan(turn_header_words, outbox[0] >> 32U);
    outbox = outbox.subspan(turn_header_words + actions.size());
    if (const std::exception_ptr error = failure_in(actions, kernel_.kernel, population_.schema)) {
      effects.fail(turn, error);
    } else {
      effects.apply(turn, actions);
    }
  }
}

void Shard::note_size() {
  const bool is_on_host = states.tenancy.present() != nullptr && states.tenancy.present()->is_host;
  states.tenancy.set_bytes(directory.size() * kernel_.state_bytes + (is_on_host ? directory.bytes() : 0));
}

void Shard::capture(TypeChanges& changes) {
  append_grains(changed_, changes);
  changed_.clear();
  for (const auto& [slot, mailbox] : mailboxes_) {
    for_each_letter(std::span(mailbox.words).subspan(mailbox.next),
                    [&](Letter letter) { changes.messages.push_back(population_.stored_form_of(letter)); });
  }
}

void Shard::append_grains(std::span<const std::uint32_t> slots, TypeChanges& changes) {
  const std::size_t first_key = changes.keys.size();
  const std::size_t first_state = changes.states.size();
  changes.keys.resize(first_key + slots.size() * kernel_.key_words);
  changes.states.resize(first_state + slots.size() * kernel_.state_bytes);
  for (std::size_t i = 0; i < slots.size(); ++i)
    copy_words(directory.key(slots[i]), kernel_.key_words, &changes.keys[first_key + i * kernel_.key_words]);
  states.read(slots, std::span(changes.states).subspan(first_state));
}

std::vector<std::uint32_t> Shard::used_before(Word bound) const {
  std::vector<std::uint32_t> slots;
  for (std::uint32_t slot = 0; slot < directory.size(); ++slot) {
    if (directory.mark(slot) < bound && !mailboxes_.contains(slot)) slots.push_back(slot);
  }
  return slots;
}

void Shard::forget(std::span<const std::uint32_t> slots) {
  if (slots.empty()) return;
  if (slots.size() == directory.size()) return clear();
  std::vector<std::uint32_t> kept;
  kept.reserve(directory.size() - slots.size());
  auto forgotten = slots.begin();
  for (std::uint32_t slot = 0; slot < directory.size(); ++slot) {
    if (forgotten != slots.end() && *forgotten == slot) {
      ++forgotten;
    } else {
      kept.push_back(slot);
    }
  }
  states.retain(kept);
  directory.retain(kept);

  decltype(mailboxes_) renumbered;
  for (auto& [slot, mailbox] : mailboxes_)
    renumbered.emplace(std::ranges::lower_bound(kept, slot) - kept.begin(), std::move(mailbox));
  mailboxes_ = std::move(renumbered);
  changed_.clear();
  for (std::uint32_t slot = 0; tracks_changes_ && slot < directory.size(); ++slot) {
    if (directory.mark(slot) >= population_.captured_mark) changed_.push_back(slot);
  }
  note_size();
}

void Shard::clear() {
  directory.retain({});
  states.clear();
  mailboxes_.clear();
  changed_ = std::vector<std::uint32_t>();
}

}  // namespace kw::detail
