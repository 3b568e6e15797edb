#include "grains/metrics.hpp"

#include "bridge/telemetry/families.hpp"
#include "grains/engine.hpp"

namespace kw::detail {
namespace {

void add_grain_type(Families& families, const Labels& labels, const GrainStatistics& now) {
  families.gauge("grains", "Grains that exist.", with(labels, "state", "active"), now.active);
  families.gauge("grains", "Grains that exist.", with(labels, "state", "evicted"), now.evicted);
  families.gauge("grain_queued_messages", "Messages that wait for their turns.", labels, now.queued);
  families.gauge("grain_timers", "Timers that are set.", labels, now.timers);
  families.gauge("grain_state_bytes", "The active grains' states.", labels, now.state_bytes);
  families.gauge("grain_overhead_bytes", "All else that is kept for each active grain.", labels,
                 now.overhead_bytes);
  for (const auto& [device, shards] : now.shards)
    families.gauge("grain_shards", "Shards on the device.", with(labels, "device", device), shards);

  for (const auto& [outcome, messages] :
       {std::pair{"handled", now.handled}, std::pair{"failed", now.failed},
        std::pair{"rejected", now.rejected}, std::pair{"duplicate", now.duplicates}}) {
    families.counter("grain_messages", "Messages for this type, by what became of them.",
                     with(labels, "outcome", outcome), messages);
  }
  families.counter("grain_sent_messages", "Messages that its handlers sent.", labels, now.sent);
  families.counter("grain_events", "Events that its handlers emitted.", labels, now.events);
  families.counter("grain_activations", "Grains that were made, or brought back.", labels, now.activations);
  families.counter("grain_evictions", "Grains that left memory.", labels, now.evictions);
  families.counter("grain_batches", "Batches that have run.", labels, now.batches);
  families.counter("grain_retries", "Batches that a device failed.", labels, now.retries);
  families.counter("grain_shard_moves", "Times that a shard changed its device.", labels, now.shard_moves);
  families.counter("grain_stored_states", "States that checkpoints have written.", labels, now.states_stored);
}

}  // namespace

std::string metrics_of(const Engine& engine) {
  engine.trouble->throw_if_forked();
  Families families;
  families.gauge("silo_stalled", "1 while no device works, or a failing store holds up messages.", {},
                 engine.trouble->is_stalled());
  if (engine.options.store) {
    const Checkpoints& checkpoints = engine.checkpoints;
    const char* help = "Commits to the store.";
    families.counter("silo_commits", help, {{"outcome", "succeeded"}}, checkpoints.commits);
    families.counter("silo_commits", help, {{"outcome", "failed"}}, checkpoints.failed_commits);
    families.counter("silo_commit_seconds", "Time in commits.", {},
                     static_cast<double>(checkpoints.commit_nanoseconds) / 1e9);
  }
  for (const Population* population : engine.all_populations())
    add_grain_type(families, {{"grain", population->schema.name}}, population->statistics());
  return families.text();
}

}  // namespace kw::detail
