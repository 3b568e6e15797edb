#pragma once

#include <map>
#include <memory>
#include <vector>

#include <kernway/runtime/sequence.hpp>

#include "runtime/call.hpp"

namespace kw::detail {

struct SequencePlan;

struct SequenceState {
  std::vector<std::shared_ptr<BufferState>> buffers;
  /// Queued replays keep these, but not the buffers.
  std::shared_ptr<const std::vector<Call>> calls;
  /// The calls that have items.
  std::size_t dispatch_count = 0;
  std::vector<BufferUse> uses;
  /// Each queue has its own, since a recording runs on one queue at a time. Guarded by the runtime's lock.
  std::map<const QueueState*, std::shared_ptr<const SequencePlan>> plans;
};

Event replay_on(const QueueLease& lease, const Sequence& sequence);

}  // namespace kw::detail
