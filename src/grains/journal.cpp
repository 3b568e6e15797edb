#include "grains/journal.hpp"

#include <algorithm>
#include <utility>

namespace kw::detail {

void Journal::restore(const TypeContents& contents) {
  const std::lock_guard lock(mutex_);
  for (const auto& [channel, trimmed] : contents.trimmed) kept_[channel] = {trimmed, trimmed};
  keep(contents.chunks);
  for (const auto& [channel, kept] : kept_) {
    open_[channel].last = kept.end();
    if (channel != event_channel) messages_waiting_ += static_cast<std::int64_t>(kept.end() - kept.trimmed);
  }
}

void Journal::append(Channel channel, const JournalRecord& record) {
  Open& open = open_[channel];
  ++open.last;
  if (open.chunks.empty() || open.chunks.back().words.size() >= max_chunk_words)
    open.chunks.push_back({.channel = channel, .first = open.last});
  JournalChunk& chunk = open.chunks.back();
  record.append_to(chunk.words);
  ++chunk.count;
  chunk.stamp = std::max(chunk.stamp, record.stamp);
  has_uncaptured_ = true;
  if (channel == event_channel) {
    ++events_waiting_;
  } else {
    messages_waiting_.fetch_add(1, std::memory_order_relaxed);
  }
}

void Journal::capture(TypeChanges& changes, Stamp::Time oldest_event) {
  for (auto& [channel, open] : open_) {
    for (JournalChunk& chunk : std::exchange(open.chunks, {}))
      changes.chunks.push_back(std::make_shared<const JournalChunk>(std::move(chunk)));
  }
  has_uncaptured_ = false;
  const std::lock_guard lock(mutex_);
  for (auto& [channel, kept] : kept_) {
    while (channel == event_channel && !kept.chunks.empty() &&
           (kept.bytes > max_event_bytes || kept.chunks.front()->stamp.time() < oldest_event)) {
      drop_first(kept);
    }
    if (std::exchange(kept.trimmed_in_store, kept.trimmed) != kept.trimmed)
      changes.trimmed.emplace(channel, kept.trimmed);
  }
  has_trimmed_ = false;
}

void Journal::note_durable(const TypeChanges& changes) {
  for (const auto& chunk : changes.chunks) {
    if (chunk->channel == event_channel) events_waiting_ -= static_cast<std::int64_t>(chunk->count);
  }
  const std::lock_guard lock(mutex_);
  keep(changes.chunks);
}

JournalChunks Journal::read(Channel channel, std::uint64_t after, std::size_t most_words) const {
  JournalChunks found;
  const std::lock_guard lock(mutex_);
  const auto kept = kept_.find(channel);
  if (kept == kept_.end()) return found;
  const auto& chunks = kept->second.chunks;
  std::size_t words = 0;
  for (auto next = std::ranges::upper_bound(chunks, after, {}, &JournalChunk::last);
       next != chunks.end() && words < most_words; ++next) {
    found.push_back(*next);
    words += (*next)->words.size();
  }
  return found;
}

std::map<Channel, std::uint64_t> Journal::ends() const {
  std::map<Channel, std::uint64_t> ends;
  const std::lock_guard lock(mutex_);
  for (const auto& [channel, kept] : kept_) ends.emplace(channel, kept.end());
  return ends;
}

std::uint64_t Journal::end(Channel channel) const {
  const std::lock_guard lock(mutex_);
  const auto kept = kept_.find(channel);
  return kept == kept_.end() ? 0 : kept->second.end();
}

std::uint64_t Journal::trimmed(Channel channel) const {
  const std::lock_guard lock(mutex_);
  const auto kept = kept_.find(channel);
  return kept == kept_.end() ? 0 : kept->second.trimmed;
}

bool Journal::trim(Channel channel, std::uint64_t through) {
  const std::lock_guard lock(mutex_);
  const auto found = kept_.find(channel);
  if (found == kept_.end()) return false;
  Kept& kept = found->second;
  const std::uint64_t before = kept.trimmed;
  while (!kept.chunks.empty() && kept.chunks.front()->last() <= through) drop_first(kept);
  if (kept.trimmed == before) return false;
  has_trimmed_ = true;
  return true;
}

void Journal::keep(const JournalChunks& chunks) {
  for (const auto& chunk : chunks) {
    Kept& kept = kept_[chunk->channel];
    kept.chunks.push_back(chunk);
    kept.bytes += chunk->words.size() * sizeof(Word);
  }
}

void Journal::drop_first(Kept& kept) {
  const JournalChunk& chunk = *kept.chunks.front();
  kept.trimmed = chunk.last();
  kept.bytes -= chunk.words.size() * sizeof(Word);
  if (chunk.channel != event_channel) messages_waiting_ -= static_cast<std::int64_t>(chunk.count);
  kept.chunks.pop_front();
}

}  // namespace kw::detail
