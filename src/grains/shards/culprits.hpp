#pragma once

#include <cstdint>
#include <exception>
#include <vector>

#include "grains/shards/shard_states.hpp"

namespace kw::detail {

/// A message that ends any launch that it is in, as an endless handler does under a `launch_timeout`.
struct Culprit {
  std::uint32_t envelope;
  std::exception_ptr error;
};

/// For a batch that could not run because of `error`. Runs it in ever smaller parts, so that all turns take
/// effect but those of the culprits.
std::vector<Culprit> run_around_culprits(ShardStates& states, const TurnKernel& kernel, const Batch& batch,
                                         const std::exception_ptr& error, std::vector<Word>& outbox);

}  // namespace kw::detail
