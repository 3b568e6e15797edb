#include <kernway/grains/snapshot.hpp>

#include <algorithm>

#include "grains/engine.hpp"
#include "grains/remote_grains.hpp"
#include "grains/shards/kernel_population.hpp"
#include "runtime/access.hpp"

namespace kw::detail {

std::vector<UntypedSnapshot> take_snapshots(std::span<const UntypedGrains> types) {
  if (RemoteGrains* first = types.front().remote()) {
    std::vector<RemoteGrains*> all(types.size());
    std::ranges::transform(types, all.begin(), &UntypedGrains::remote);
    return first->take_snapshots(all);
  }
  Engine& engine = Access::state(types.front())->engine;
  std::vector<KernelPopulation*> populations;
  for (const UntypedGrains& type : types) {
    if (type.remote() != nullptr || &Access::state(type)->engine != &engine)
      throw Error("the grain types of one snapshot must be of one silo");
    populations.push_back(&dynamic_cast<KernelPopulation&>(*Access::state(type)));
  }
  const auto snapshots = std::make_shared<std::vector<UntypedSnapshot>>();
  const auto copy_all = [&engine, populations, snapshots] {
    engine.gather_states();
    const Stamp stamp = engine.clock.tick();
    for (KernelPopulation* population : populations) {
      const Schema& schema = population->schema;
      const std::size_t count = population->active_count() + population->counts.evicted;
      UntypedSnapshot snapshot{UntypedBuffer(count, schema.key.words * sizeof(Word)),
                               UntypedBuffer(count, schema.state.size, schema.state.alignment), stamp,
                               engine.bridge};
      snapshot.keys.write_in_place([&](std::span<std::byte> keys) {
        snapshot.states.write_in_place(
            [&](std::span<std::byte> states) { population->copy_all(keys, states); });
      });
      snapshots->push_back(std::move(snapshot));
    }
  };
  engine.between_rounds(copy_all, Request::After::callers_messages);
  return *snapshots;
}

}  // namespace kw::detail
