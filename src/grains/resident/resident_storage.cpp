// The side of ResidentPopulation that moves grains to and from the store.
#include <algorithm>
#include <memory>
#include <thread>
#include <utility>

#include "grains/engine.hpp"
#include "grains/resident/resident_population.hpp"

namespace kw::detail {
namespace {

/// It is tried again as soon as its failure is known.
std::function<void()> pausing_on_failure(std::function<void()> use_store) {
  return [use_store = std::move(use_store)] {
    try {
      use_store();
    } catch (...) {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      throw;
    }
  };
}

void append_state(const ResidentGrain& grain, TypeChanges& changes) {
  changes.keys.insert(changes.keys.end(), grain.key.begin(), grain.key.end());
  changes.states.insert(changes.states.end(), grain.state.begin(), grain.state.end());
}

void note_taken(ResidentGrain& grain) {
  grain.is_changed = false;
  grain.is_home = true;
  grain.changed_blocks.clear();
}

}  // namespace

void ResidentPopulation::load(Grain& grain) {
  const auto loaded = std::make_shared<Holdings>();
  const auto work = [this, &grain, loaded] {
    *loaded = Holdings(engine.store().load_attachments(stored_type(), grain.key), schema);
  };
  occupy(grain, pausing_on_failure(work), [this, &grain, loaded](const std::exception_ptr& error) {
    if (error) {
      obstacles_[&grain] = error;
      return;
    }
    grain.holdings = std::move(*loaded);
    grain.needs_loading = false;
    // The device is chosen next, with room for this.
    grain.tenancy.set_bytes(grain.holdings.bytes());
  });
}

void ResidentPopulation::spill(Grain& grain) {
  const auto checkpoint = std::make_shared<Checkpoint>(Checkpoint{.types = {{.type = stored_type()}}});
  append_state(grain, checkpoint->types[0]);
  const auto work = [this, &grain, checkpoint] {
    ResidentImage(grain).append_to(checkpoint->types[0].attachments);
    engine.store().commit(std::exchange(*checkpoint, {}));
  };
  occupy(grain, pausing_on_failure(work), [this, &grain](const std::exception_ptr& error) {
    if (!error) {
      note_taken(grain);
      changed_.erase(&grain);
    } else if (grain.leaving == Grain::Leaving::for_room) {
      obstacles_[&grain] = error;
    } else {
      engine.effects.report(error);
      dismiss(grain, Grain::Leaving::no);
      note_use(grain);
    }
  });
}

void ResidentPopulation::bring_home(Grain& grain) {
  // If that fails, so does the checkpoint, which tells why and tries again.
  occupy(
      grain, [&grain] { grain.holdings.try_to_bring_home(); },
      [&grain](const std::exception_ptr& /*error*/) { grain.is_home = true; });
}

bool ResidentPopulation::prepare_capture() {
  is_preparing_ = true;
  bool all_are_home = true;
  for (Grain* grain : changed_) {
    all_are_home &= grain->is_home;
    if (!grain->is_home && !grain->is_busy) bring_home(*grain);
  }
  return all_are_home;
}

void ResidentPopulation::capture_grains(TypeChanges& changes) {
  is_preparing_ = false;
  for (Grain* grain : std::exchange(changed_, {})) {
    append_state(*grain, changes);
    images_.emplace_back(*grain);
    note_taken(*grain);
    grain->is_captured = true;
    captured_.push_back(grain);
  }
  for (const auto& [key, grain] : grains_) {
    for (const std::vector<Word>& letter : grain.letters)
      changes.messages.push_back(stored_form_of(Letter(letter.data())));
  }
}

void ResidentPopulation::complete_capture(TypeChanges& changes) {
  for (; !images_.empty(); images_.pop_back()) images_.back().append_to(changes.attachments);
}

void ResidentPopulation::note_grains_durable() {
  for (Grain* grain : std::exchange(captured_, {})) {
    grain->is_captured = false;
    if (grain->leaving != Grain::Leaving::no) restless_.insert(grain);
  }
  if (!restless_.empty()) engine.wake();
}

}  // namespace kw::detail
