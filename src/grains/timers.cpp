#include "grains/timers.hpp"

#include <algorithm>
#include <utility>

namespace kw::detail {

Timers::Timers(const Schema& schema, bool tracks_changes)
    : key_words_(schema.key.words), tracks_changes_(tracks_changes) {
  for (std::size_t kind = 0; kind < schema.messages.size(); ++kind)
    tables_.push_back({Directory(key_words_), schema.message_words(kind)});
}

void Timers::restore(std::span<const StoredTimer> timers) {
  const bool tracks_changes = std::exchange(tracks_changes_, false);
  for (const StoredTimer& timer : timers) {
    if (timer.due) set(timer.key.data(), timer.kind, *timer.due, timer.message);
  }
  tracks_changes_ = tracks_changes;
}

void Timers::set(const Word* key, std::size_t kind, Time due, std::span<const Word> message) {
  Table& table = tables_.at(kind);
  const auto [slot, is_added] = table.keys.find_or_add(key);
  if (is_added) {
    table.timers.emplace_back();
    table.messages.resize(table.messages.size() + table.message_words);
    ++slots_;
  }
  copy_words(message.data(), table.message_words, table.message(slot).data());
  change(static_cast<std::uint32_t>(kind), slot, due);
  if (due < table.timers[slot].alarm) set_alarm(static_cast<std::uint32_t>(kind), slot);
  tidy();
}

void Timers::cancel(const Word* key, std::size_t kind) {
  const Table& table = tables_.at(kind);
  const std::optional<std::uint32_t> slot = table.keys.find(key);
  if (slot && table.timers[*slot].due != unset) change(static_cast<std::uint32_t>(kind), *slot, unset);
}

void Timers::change(std::uint32_t kind, std::uint32_t slot, Time due) {
  Timer& timer = tables_[kind].timers[slot];
  size_ += static_cast<std::size_t>(due != unset) - static_cast<std::size_t>(timer.due != unset);
  timer.due = due;
  if (tracks_changes_ && !std::exchange(timer.is_changed, true)) changed_.push_back({{}, kind, slot});
}

void Timers::set_alarm(std::uint32_t kind, std::uint32_t slot) {
  Timer& timer = tables_[kind].timers[slot];
  timer.alarm = timer.due;
  if (timer.due == unset) return;
  alarms_.push_back({timer.due, kind, slot});
  std::ranges::push_heap(alarms_, std::greater());
}

void Timers::fire(Time now, std::int64_t most, const Fire& fire) {
  std::int64_t fired = 0;
  while (fired < most && !alarms_.empty() && alarms_.front().due <= now) {
    std::ranges::pop_heap(alarms_, std::greater());
    const Alarm alarm = alarms_.back();
    alarms_.pop_back();
    Table& table = tables_[alarm.kind];
    const Timer& timer = table.timers[alarm.slot];
    if (timer.alarm != alarm.due) continue;  // An earlier one has replaced it.
    if (timer.due == alarm.due) {
      fire({table.keys.key(alarm.slot), key_words_}, alarm.kind, table.message(alarm.slot));
      change(alarm.kind, alarm.slot, unset);
      ++fired;
    }
    set_alarm(alarm.kind, alarm.slot);
  }
  tidy();
}

std::vector<StoredTimer> Timers::take_changes() {
  std::vector<StoredTimer> changes;
  changes.reserve(changed_.size());
  for (const Alarm& changed : std::exchange(changed_, {})) {
    Table& table = tables_[changed.kind];
    Timer& timer = table.timers[changed.slot];
    timer.is_changed = false;
    const Word* key = table.keys.key(changed.slot);
    StoredTimer& stored = changes.emplace_back(StoredTimer{{key, key + key_words_}, changed.kind});
    if (timer.due == unset) continue;
    stored.due = timer.due;
    stored.message.assign(table.message(changed.slot).begin(), table.message(changed.slot).end());
  }
  tidy();
  return changes;
}

void Timers::tidy() {
  constexpr std::size_t slack = 1024;
  if (std::max(slots_, alarms_.size()) <= 2 * (size_ + changed_.size()) + slack) return;
  alarms_.clear();
  changed_.clear();
  slots_ = 0;
  for (std::uint32_t kind = 0; kind < tables_.size(); ++kind) {
    const Table old = std::exchange(tables_[kind], {Directory(key_words_), tables_[kind].message_words});
    Table& table = tables_[kind];
    for (std::size_t old_slot = 0; old_slot < old.timers.size(); ++old_slot) {
      const Timer& timer = old.timers[old_slot];
      if (timer.due == unset && !timer.is_changed) continue;
      const std::uint32_t slot = table.keys.find_or_add(old.keys.key(old_slot)).slot;
      const Word* message = &old.messages[old_slot * old.message_words];
      table.timers.push_back(timer);
      table.messages.insert(table.messages.end(), message, message + old.message_words);
      set_alarm(kind, slot);
      if (timer.is_changed) changed_.push_back({{}, kind, slot});
      ++slots_;
    }
  }
}

}  // namespace kw::detail
