#include "grains/resident/resident_population.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "grains/engine.hpp"
#include "grains/validation.hpp"
#include "runtime/access.hpp"

namespace kw::detail {
namespace {

std::size_t checked_threads(std::int64_t count) {
  check_count("ResidentOptions::max_threads", count, 1024);
  return static_cast<std::size_t>(count);
}

}  // namespace

UntypedGrains add_residents(const Silo& silo, ResidentType type, const ResidentOptions& options) {
  Engine& engine = *Access::state(silo);
  engine.trouble->throw_if_forked();
  return UntypedGrains(engine.add(std::make_unique<ResidentPopulation>(engine, std::move(type), options)));
}

ResidentPopulation::ResidentPopulation(Engine& engine, ResidentType type, const ResidentOptions& options)
    : Population(engine, outlined_schema(type.name, type.outline),
                 {options.idle_timeout, options.max_active, options.max_active_mb, options.migrations},
                 std::ssize(type.first_state)),
      type_(std::move(type)),
      workers_(checked_threads(options.max_threads), [&engine] { engine.wake(); }) {}

void ResidentPopulation::take(Letter letter) {
  const std::vector key(letter.key(), letter.key() + schema.key.words);
  const auto [place, is_new] = grains_.try_emplace(key, key, engine.placement);
  Grain& grain = place->second;
  grain.letters.emplace_back(letter.words().begin(), letter.words().end());
  engine.backlog.ledger.add(letter.header());
  if (is_new) strangers_.push_back(&grain);
  if (!grain.is_active) return;
  if (grain.leaving == Grain::Leaving::unless_used) dismiss(grain, Grain::Leaving::no);
  restless_.insert(&grain);
}

void ResidentPopulation::start_round() {
  std::vector<Word> keys;
  for (Grain* grain : strangers_) {
    grain->state = type_.first_state;
    keys.insert(keys.end(), grain->key.begin(), grain->key.end());
  }
  if (counts.evicted > 0 && !keys.empty()) {
    engine.insist([&] {
      engine.store().load(stored_type(), keys, [&](std::size_t place, Bytes state) {
        strangers_[place]->state.assign(state.begin(), state.end());
        strangers_[place]->is_stored = true;
      });
    });
  }
  waiting_.insert(waiting_.end(), strangers_.begin(), strangers_.end());
  strangers_.clear();
}

void ResidentPopulation::tend() {
  const std::uint64_t changes_before = counts.activations + counts.evictions;
  dismiss_idle();
  // An eviction may make room at once.
  do {
    activate_waiting();
    make_room();
    if (restless_.empty()) break;
    for (Grain* grain : std::exchange(restless_, {})) advance(*grain);
  } while (!waiting_.empty());
  if (counts.activations + counts.evictions != changes_before) publish();
}

void ResidentPopulation::advance(Grain& grain) {
  if (grain.is_busy) return;
  if (grain.leaving == Grain::Leaving::no) {
    if (grain.needs_loading) return load(grain);
    if (!grain.letters.empty()) return begin_turn(grain);
    if (is_preparing_ && !grain.is_home) bring_home(grain);
  } else if (!grain.is_changed) {
    if (!grain.is_captured) evict(grain);
  } else if (!engine.options.store) {
    spill(grain);
  } else if (!grain.is_home) {
    bring_home(grain);
  } else {
    // The store holds only whole checkpoints.
    engine.checkpoints.hasten();
  }
}

void ResidentPopulation::occupy(Grain& grain, std::function<void()> work, Workers::Sequel sequel) {
  grain.is_busy = true;
  workers_.start(std::move(work),
                 [this, &grain, sequel = std::move(sequel)](const std::exception_ptr& error) {
                   if (error_as<OwnershipError>(error)) throw Abandoned{error};
                   grain.is_busy = false;
                   restless_.insert(&grain);
                   obstacles_.erase(&grain);
                   sequel(error);
                 });
}

void ResidentPopulation::begin_turn(Grain& grain) {
  Tenancy& tenancy = grain.tenancy;
  tenancy.return_if_possible();
  if (!Placement::works(tenancy.seat(), nullptr) && !obstacles_.contains(&grain)) {
    tenancy.failed(std::make_exception_ptr(Error(tenancy.seat().route.health().reason)));
  }
  const auto turn = std::make_shared<TurnAttempt>(*this, type_, grain, tenancy.seat().route.device);
  count_tenancy(grain);
  const auto is_home = std::make_shared<bool>(false);
  const auto work = [this, turn, is_home] {
    turn->run();
    if (is_preparing_ && !turn->error) *is_home = turn->holdings.try_to_bring_home();
  };
  occupy(grain, work, [this, &grain, turn, is_home](std::exception_ptr error) {
    grain.safeguard.drop();
    if (!error && grain.outage.explains(turn->error, engine.bridge)) error = turn->error;
    if (error) {
      obstacles_[&grain] = error;
      grain.tenancy.failed(error);
      return count_tenancy(grain);
    }
    grain.is_home = *is_home || (grain.is_home && (turn->error || turn->changed_blocks.empty()));
    end_turn(grain, *turn);
  });
}

void ResidentPopulation::end_turn(Grain& grain, TurnAttempt& turn) {
  const Letter letter = turn.letter;
  const TakenTurn taken{*this, letter.key(), turn.stamp, letter.header().wave, letter.promise()};
  if (turn.error) {
    engine.effects.fail(taken, turn.error);
  } else {
    if (turn.state != grain.state || !turn.changed_blocks.empty()) note_change(grain);
    grain.state = std::move(turn.state);
    grain.holdings = std::move(turn.holdings);
    grain.changed_blocks.merge(turn.changed_blocks);
    if (taken.promise != nullptr) taken.promise->set_value(turn.reply);
    engine.effects.apply(taken, turn.actions);
  }
  if (taken.promise != nullptr) engine.effects.answer(taken.promise);
  engine.backlog.ledger.remove(letter.header());
  engine.checkpoints.note_change();
  ++counts.turns;
  retries_ += turn.saw_retry ? 1 : 0;

  grain.letters.pop_front();
  grain.outage = {};
  grain.tenancy.succeeded();
  if (grain.turns++ == 0) --newcomers_;
  resize(grain, grain.state.size() + grain.holdings.bytes());
  usual_bytes_ = active_bytes_ / (active_.size() - newcomers_);
  note_use(grain);
}

void ResidentPopulation::note_change(Grain& grain) {
  grain.is_changed = true;
  changed_.insert(&grain);
}

std::exception_ptr ResidentPopulation::obstacle() const {
  if (!obstacles_.empty()) return obstacles_.begin()->second;
  return leaving_.grains > 0 ? engine.checkpoints.error() : nullptr;
}

void ResidentPopulation::release() {
  workers_.stop();
  images_.clear();
  for (Grain* grain : std::exchange(active_, {})) {
    grain->holdings = {};
    grain->tenancy.leave();
    count_tenancy(*grain);
  }
  restless_.clear();
  changed_.clear();
  captured_.clear();
  waiting_.clear();
  obstacles_.clear();
  grains_.clear();
  active_bytes_ = 0;
}

// One that waits for room counts as evicted if the store has it.
bool ResidentPopulation::is_active(const Word* key) const {
  const auto found = grains_.find({key, key + schema.key.words});
  return found != grains_.end() && (found->second.is_active || !found->second.is_stored);
}

void ResidentPopulation::append_active_keys(std::vector<Word>& keys) const {
  for (const auto& [key, grain] : grains_) {
    if (grain.is_active || !grain.is_stored) keys.insert(keys.end(), key.begin(), key.end());
  }
}

void ResidentPopulation::measure(Occupancy& occupancy) const {
  occupancy.active = active_.size();
  occupancy.state_bytes = active_bytes_;
  occupancy.overhead_bytes = active_.size() * (sizeof(Grain) + 2 * schema.key.words * sizeof(Word));
  occupancy.batches = counts.turns;
  occupancy.retries = retries_;
  occupancy.shard_moves = moves_;
  for (const auto& [seat, grains] : seated_) occupancy.devices.emplace_back(&seat->route.device.id(), grains);
}

void ResidentPopulation::count_tenancy(Grain& grain) {
  retries_ += std::exchange(grain.tenancy.retries, 0);
  moves_ += std::exchange(grain.tenancy.moves, 0);
  const Seat* seat = grain.tenancy.present();
  if (seat != nullptr) ++seated_[seat];
  const Seat* before = std::exchange(grain.counted_seat, seat);
  if (before != nullptr && --seated_[before] == 0) seated_.erase(before);
}

}  // namespace kw::detail
