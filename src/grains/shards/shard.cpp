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

std::int64_t Shard::resume(std::int64_t turns) {
  Ledger& ledger = population_.engine.backlog.ledger;
  std::int64_t total = 0;
  resumed_words_.clear();
  for (auto& [slot, mailbox] : mailboxes_) {
    const auto first = mailbox.words.begin() + static_cast<std::ptrdiff_t>(mailbox.next);
    std::int64_t letters = 0;
    for (; letters < turns && mailbox.next < mailbox.words.size(); ++letters) {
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
    resumed_.push_back({slot, static_cast<std::size_t>(letters)});
    total += letters;
  }
  return total;
}

void Shard::start() {
  if (arrivals_.empty() && touches_.empty() && resumed_.empty()) return;
  group();
  load_evicted();
  Engine& engine = population_.engine;
  const std::size_t most_turns = std::min<std::size_t>(max_turns_, letters_.size());
  batch_.header = {engine.clock.tick(most_turns + 1).bits, engine.is_crowded() ? 1U : 0U, 0};
  batch_.slots = directory.size();
  note_size();
  states.start(batch_);
}

void Shard::group() {
  first_mark_ = population_.next_mark;
  std::size_t letters = arrivals_.size();
  for (const Resumed& resumed : resumed_) letters += resumed.letters;
  batch_.keys.resize((letters + touches_.size()) * kernel_.key_words);
  batch_.envelopes.resize(letters * kernel_.envelope_words);

  for (const Touch& touch : touches_) {
    const std::size_t slice = slice_of(directory.find_or_add(touch.key));
    if (touch.state != nullptr) bring_in(slice, {touch.state, kernel_.state_bytes});
  }
  const Word* next_letter = resumed_words_.data();
  for (const Resumed& resumed : resumed_) {
    const std::size_t slice = slice_of({resumed.slot, false});
    for (std::size_t i = 0; i < resumed.letters; ++i, next_letter += Letter(next_letter).header().words)
      append(slice, Letter(next_letter));
    // Newer letters must go behind those that are left.
    if (!mailboxes_.at(resumed.slot).words.empty()) tails_[slice].turns = max_turns_;
  }
  group_arrivals();
  std::erase_if(mailboxes_, [](const auto& entry) { return entry.second.words.empty(); });

  batch_.keys.resize(batch_.slices.size() * kernel_.key_words);
  batch_.envelopes.resize(letters_.size() * kernel_.envelope_words);
  population_.next_mark += batch_.slices.size();
  arrivals_.clear();
  touches_.clear();
  resumed_.clear();
}

void Shard::group_arrivals() {
  constexpr std::size_t lead = 16;
  const std::span<const Arrival> arrivals = arrivals_;
  for (std::size_t i = 0; i < arrivals.size(); ++i) {
    if (i + 2 * lead < arrivals.size()) {
      directory.prefetch_entry(arrivals[i + 2 * lead].tag);
      directory.prefetch_record(arrivals[i + lead].tag);
      prefetch(arrivals[i + lead].letter.key());
    }
    const auto [letter, tag] = arrivals[i];
    const Directory::Found grain = directory.find_or_add(letter.key(), tag);
    const std::size_t slice = slice_of(grain);
    if (tails_[slice].turns < max_turns_) {
      append(slice, letter);
    } else {
      keep(grain.slot, letter);
    }
  }
}

inline std::size_t Shard::slice_of(Directory::Found grain) {
  Word& mark = directory.mark(grain.slot);
  if (mark >= first_mark_) return mark - first_mark_;
  if (tracks_changes_ && mark < population_.captured_mark) changed_.push_back(grain.slot);
  const std::size_t slice = tails_.size();
  mark = first_mark_ + slice;
  tails_.emplace_back();
  batch_.slices.push_back({grain.slot, no_envelope, grain.is_added ? Slice::is_new : Slice::is_active});
  copy_words(directory.key(grain.slot), kernel_.key_words, &batch_.keys[slice * kernel_.key_words]);
  if (grain.is_added) added_slices_.push_back(static_cast<std::uint32_t>(slice));
  return slice;
}

inline void Shard::append(std::size_t slice, Letter letter) {
  const auto place = static_cast<std::uint32_t>(letters_.size());
  const LetterHeader header = letter.header();
  const bool asks = header.has(LetterHeader::asks);
  const EnvelopeHeader envelope{letter.sent().bits, no_envelope, header.kind,
                                static_cast<std::uint16_t>(asks)};
  const std::span message = letter.message(kernel_.key_words);
  Word* words = &batch_.envelopes[place * kernel_.envelope_words];
  std::memcpy(words, &envelope, sizeof(envelope));
  copy_words(message.data(), message.size(), words + envelope_header_words);
  letters_.push_back(letter);
  if (asks) asks_.push_back(letter.promise());

  Tail& tail = tails_[slice];
  if (tail.envelope == no_envelope) {
    batch_.slices[slice].first_envelope = place;
  } else {
    batch_.link(tail.envelope, place, kernel_);
  }
  tail = {place, tail.turns + 1};
}

void Shard::keep(std::uint32_t slot, Letter letter) {
  std::vector<Word>& words = mailboxes_[slot].words;
  words.insert(words.end(), letter.words().begin(), letter.words().end());
  population_.engine.backlog.ledger.add(letter.header());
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
  if (batch_.slices.empty()) return;
  Effects& effects = population_.engine.effects;
  if (const std::exception_ptr error = states.finish(batch_, outbox_)) {
    for (const Culprit& culprit : run_around_culprits(states, kernel_, batch_, error, outbox_)) {
      const Letter letter = letters_[culprit.envelope];
      effects.fail({population_, letter.key(), {}, letter.header().wave, letter.promise()}, culprit.error);
    }
  }
  carry_out(outbox_);
  for (Promise* promise : asks_) effects.answer(promise);
  population_.counts.turns += letters_.size();
  ++batches;

  batch_.slices.clear();
  batch_.in_transit.clear();
  tails_.clear();
  letters_.clear();
  asks_.clear();
  added_slices_.clear();
  outbox_.clear();
}

void Shard::carry_out(std::span<const Word> outbox) {
  Effects& effects = population_.engine.effects;
  while (!outbox.empty()) {
    const Letter letter = letters_.at(static_cast<std::uint32_t>(outbox[0]));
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
