#include "grains/shards/culprits.hpp"

#include <utility>

namespace kw::detail {
namespace {

using Halves = std::pair<Batch, Batch>;

/// Envelopes keep their places, since the outbox names them so.
Halves halve_grains(const Batch& batch, const TurnKernel& kernel) {
  const auto middle = static_cast<std::ptrdiff_t>(batch.slices.size() / 2);
  const auto middle_key = middle * static_cast<std::ptrdiff_t>(kernel.key_words);
  Halves halves{batch, batch};
  halves.first.slices.resize(middle);
  halves.first.keys.resize(middle_key);
  halves.second.slices.assign(batch.slices.begin() + middle, batch.slices.end());
  halves.second.keys.assign(batch.keys.begin() + middle_key, batch.keys.end());
  return halves;
}

Halves halve_turns(const Batch& batch, const TurnKernel& kernel, std::span<const std::uint32_t> envelopes) {
  const std::size_t middle = envelopes.size() / 2;
  Halves halves{batch, batch};
  halves.first.link(envelopes[middle - 1], no_envelope, kernel);
  halves.second.slices[0] = {batch.slices[0].slot, envelopes[middle], Slice::is_active};
  halves.second.header.stamp += middle;
  return halves;
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): each level halves the batch.
std::vector<Culprit> run_around_culprits(ShardStates& states, const TurnKernel& kernel, const Batch& batch,
                                         const std::exception_ptr& error, std::vector<Word>& outbox) {
  std::vector<Culprit> culprits;
  const auto run = [&](const Batch& part) {  // NOLINT(misc-no-recursion)
    states.start(part);
    if (const std::exception_ptr again = states.finish(part, outbox)) {
      const std::vector<Culprit> more = run_around_culprits(states, kernel, part, again, outbox);
      culprits.insert(culprits.end(), more.begin(), more.end());
    }
  };

  std::vector<std::uint32_t> envelopes;
  for (std::uint32_t at = batch.slices[0].first_envelope; at != no_envelope;
       at = batch.next_after(at, kernel))
    envelopes.push_back(at);
  if (batch.slices.size() > 1 || envelopes.size() > 1) {
    const Halves halves =
        batch.slices.size() > 1 ? halve_grains(batch, kernel) : halve_turns(batch, kernel, envelopes);
    run(halves.first);
    run(halves.second);
    return culprits;
  }

  // With no turn in it, only a device that keeps hanging can be to blame.
  if (envelopes.empty()) {
    for (std::exception_ptr again = error; again; again = states.finish(batch, outbox)) {
      states.tenancy.failed(again);
      states.start(batch);
    }
    return culprits;
  }
  // A device that hangs looks like an endless handler. So the message is blamed only if it fails once more,
  // right after a launch without it has worked. That launch also gives a new grain its state.
  Batch trial = batch;
  trial.slices[0].first_envelope = no_envelope;
  run(trial);
  trial.slices[0] = {batch.slices[0].slot, envelopes[0], Slice::is_active};
  states.start(trial);
  if (const std::exception_ptr again = states.finish(trial, outbox))
    culprits.push_back({envelopes[0], again});
  return culprits;
}

}  // namespace kw::detail
