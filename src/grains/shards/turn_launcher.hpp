#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <kernway/runtime/queue.hpp>

#include "grains/shards/batch.hpp"

namespace kw::detail {

/// Launches one batch at a time, through buffers that it keeps for the next. Its calls throw the device's
/// errors.
class TurnLauncher {
 public:
  /// Only the host's own CPU can keep what undo() needs.
  enum class Undo : std::uint8_t { none, keep };

  explicit TurnLauncher(const TurnKernel& kernel) : kernel_(kernel) {}

  void launch(const Queue& queue, const Batch& batch, UntypedBuffer& states, Undo undo = Undo::none);
  /// If a launch with Undo::keep has failed, puts back the states that it may have changed.
  void undo(const Batch& batch, UntypedBuffer& states);

  void wait();
  /// After wait(), these give what the launch wrote.
  void append_outbox(std::vector<Word>& words) const;
  void read_copies(std::span<std::byte> states) const;

  /// Drops the buffers, which a failure may have spoilt for good.
  void clear();

 private:
  const TurnKernel& kernel_;
  bool can_undo_ = false;
  Event event_;
  UntypedBuffer slices_;
  UntypedBuffer keys_;
  UntypedBuffer envelopes_;
  UntypedBuffer in_transit_;
  UntypedBuffer words_written_;
  UntypedBuffer outbox_;
  UntypedBuffer copies_;
  UntypedBuffer has_copied_;
};

}  // namespace kw::detail
