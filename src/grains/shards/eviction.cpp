// The side of KernelPopulation that sends grains to the store.
#include <algorithm>
#include <limits>
#include <utility>

#include "grains/engine.hpp"
#include "grains/shards/kernel_population.hpp"

namespace kw::detail {

void KernelPopulation::tend() {
  const Stamp::Time now = engine.round_time();
  const bool was_used = std::exchange(tended_mark_, next_mark) != next_mark;
  if (was_used) idleness_.note(next_mark, now);
  if (idleness_.next_due() <= now) {
    const Word bound = idleness_.take_expired(now);
    try {
      // They can wait for a store that works.
      if (!engine.checkpoints.error()) evict_used_before(bound);
    } catch (const StoreError&) {
      if (!engine.options.store) engine.effects.report(std::current_exception());
      engine.effects.dispatch();
    }
  }
  if (!was_used) return;

  const std::size_t active = active_count();
  if (const std::size_t limit = active_limit(active); active > limit) {
    engine.gather_states();
    // An eviction visits every grain, so it leaves room for an eighth as many activations.
    const Word bound = mark_of_newest(limit - limit / 8);
    engine.insist([&] { evict_used_before(bound); });
  }
}

std::size_t KernelPopulation::active_limit(std::size_t active) const {
  std::size_t limit = std::numeric_limits<std::size_t>::max();
  if (options.max_active) limit = static_cast<std::size_t>(*options.max_active);
  if (options.max_active_mb)
    limit = std::min(limit, (static_cast<std::size_t>(*options.max_active_mb) << 20U) / kernel.state_bytes);
  const bool is_short = std::ranges::any_of(shards_, [&](const auto& shard) {
    const Seat* seat = shard->states.tenancy.present();
    if (seat == nullptr || !seat->is_short_of_memory()) return false;
    // A type with less than its share would lose all its grains, and cure nothing.
    std::uint64_t own = 0;
    for (const auto& other : shards_)
      own += other->states.tenancy.present() == seat ? other->states.tenancy.bytes() : 0;
    return own * engine.populations().size() >= seat->bytes;
  });
  return is_short && active > 1 ? std::min(limit, active - 1) : limit;
}

Word KernelPopulation::mark_of_newest(std::size_t count) const {
  std::vector<Word> marks;
  marks.reserve(active_count());
  for (const auto& shard : shards_) {
    for (std::size_t slot = 0; slot < shard->directory.size(); ++slot)
      marks.push_back(shard->directory.mark(slot));
  }
  const auto oldest_kept = marks.end() - static_cast<std::ptrdiff_t>(count);
  std::ranges::nth_element(marks, oldest_kept);
  return *oldest_kept;
}

void KernelPopulation::evict_used_before(Word bound) {
  // A borrower's grains then count as just used.
  gather_states();
  std::vector<std::vector<std::uint32_t>> victims;
  Word newest = 0;
  for (const auto& shard : shards_) {
    for (const std::uint32_t slot : victims.emplace_back(shard->used_before(bound)))
      newest = std::max(newest, shard->directory.mark(slot));
  }
  if (newest == 0) return;

  if (!engine.options.store) {
    Checkpoint spill{.types = {{.type = stored_type()}}};
    for (std::size_t i = 0; i < shards_.size(); ++i) shards_[i]->append_grains(victims[i], spill.types[0]);
    engine.store().commit(spill);
  } else if (newest >= durable_mark_) {
    // The store holds only whole checkpoints, or a crash could undo the turn that sent what a victim has
    // received.
    engine.checkpoints.commit_now();
  }
  for (std::size_t i = 0; i < shards_.size(); ++i) {
    shards_[i]->forget(victims[i]);
    counts.evictions += victims[i].size();
    counts.evicted += victims[i].size();
  }
  publish();
}

}  // namespace kw::detail
