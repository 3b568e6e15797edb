// The side of ResidentPopulation that decides which grains are active.
#include <algorithm>
#include <chrono>
#include <utility>

#include "grains/engine.hpp"
#include "grains/resident/resident_population.hpp"

namespace kw::detail {

bool ResidentPopulation::fits(const Load& load) const {
  if (load.grains <= 1) return true;
  return (!options.max_active || std::cmp_less_equal(load.grains, *options.max_active)) &&
         (!options.max_active_mb || load.bytes <= static_cast<std::uint64_t>(*options.max_active_mb) << 20U);
}

void ResidentPopulation::activate_waiting() {
  // A grain's size shows only in its first turn, so few start at once.
  while (!waiting_.empty() && newcomers_ < workers_.max_threads &&
         fits({active_.size() + 1, active_bytes_ + (newcomers_ + 1) * usual_bytes_})) {
    activate(*waiting_.front());
    waiting_.pop_front();
  }
}

void ResidentPopulation::activate(Grain& grain) {
  grain.is_active = true;
  grain.needs_loading = grain.is_stored;
  grain.place = active_.insert(active_.end(), &grain);
  if (grain.is_stored) {
    --counts.evicted;
  } else {
    note_change(grain);
  }
  ++counts.activations;
  ++newcomers_;
  restless_.insert(&grain);
}

void ResidentPopulation::make_room() {
  const std::uint64_t wanted = std::min<std::uint64_t>(waiting_.size(), workers_.max_threads);
  const auto staying = [&](std::uint64_t more) {
    return Load{active_.size() - leaving_.grains + more,
                active_bytes_ - leaving_.bytes + (newcomers_ + more) * usual_bytes_};
  };
  const auto dismiss_while = [&](const auto& is_needed, const auto& may_go) {
    for (auto next = active_.begin(); next != active_.end() && is_needed(); ++next) {
      Grain& grain = **next;
      if (grain.leaving != Grain::Leaving::for_room && grain.turns > 0 && may_go(grain))
        dismiss(grain, Grain::Leaving::for_room);
    }
  };
  // One with letters stays for max_turns turns, so that it is not loaded again for each.
  const auto has_had_its_share = [&](const Grain& grain) {
    return grain.letters.empty() || grain.turns >= engine.options.max_turns;
  };
  const auto is_idle = [](const Grain& grain) { return grain.letters.empty(); };
  dismiss_while([&] { return !fits(staying(wanted)); }, is_idle);
  dismiss_while([&] { return !fits(staying(std::min<std::uint64_t>(wanted, 1))); }, has_had_its_share);
  dismiss_while([&] { return !fits(staying(0)); }, [](const Grain&) { return true; });

  // A device frees nothing until a grain has left, so they go one by one.
  if (!std::exchange(may_be_short_, false)) return;
  const auto is_short = [](const Grain& grain) {
    return grain.tenancy.present() != nullptr && grain.tenancy.present()->is_short_of_memory();
  };
  dismiss_while([&] { return leaving_.grains == 0 && active_.size() > 1; },
                [&](const Grain& grain) { return is_short(grain) && has_had_its_share(grain); });
}

void ResidentPopulation::dismiss_idle() {
  if (!options.idle_timeout || engine.round_time() < idle_due_) return;
  idle_due_ = Stamp::Time::max();
  for (Grain* grain : active_) {
    // These are noted again when their turns end.
    if (!grain->letters.empty() || grain->leaving != Grain::Leaving::no) continue;
    if (engine.round_time() < grain->idle_from) {
      idle_due_ = grain->idle_from;
      return;
    }
    dismiss(*grain, Grain::Leaving::unless_used);
  }
}

void ResidentPopulation::note_use(Grain& grain) {
  active_.splice(active_.end(), active_, grain.place);
  if (!options.idle_timeout) return;
  grain.idle_from = engine.round_time() + std::chrono::ceil<std::chrono::microseconds>(*options.idle_timeout);
  idle_due_ = std::min(idle_due_, grain.idle_from);
}

void ResidentPopulation::dismiss(Grain& grain, Grain::Leaving how) {
  grain.leaving = how;
  restless_.insert(&grain);
  if (how != Grain::Leaving::for_room) return;
  ++leaving_.grains;
  leaving_.bytes += grain.bytes;
}

void ResidentPopulation::resize(Grain& grain, std::uint64_t bytes) {
  const std::uint64_t growth = bytes - std::exchange(grain.bytes, bytes);
  active_bytes_ += growth;
  if (grain.leaving == Grain::Leaving::for_room) leaving_.bytes += growth;
  grain.tenancy.set_bytes(bytes);
  const Seat* seat = grain.tenancy.present();
  may_be_short_ |= seat != nullptr && seat->is_short_of_memory();
}

void ResidentPopulation::evict(Grain& grain) {
  resize(grain, 0);
  if (grain.leaving == Grain::Leaving::for_room) --leaving_.grains;
  grain.holdings = {};
  grain.safeguard.abandon();
  grain.tenancy.leave();
  count_tenancy(grain);
  active_.erase(grain.place);
  obstacles_.erase(&grain);
  ++counts.evictions;
  ++counts.evicted;
  if (grain.letters.empty()) {
    grains_.erase(grains_.find(grain.key));
    return;
  }
  grain.is_active = false;
  grain.is_stored = true;
  grain.leaving = Grain::Leaving::no;
  grain.turns = 0;
  waiting_.push_back(&grain);
}

}  // namespace kw::detail
