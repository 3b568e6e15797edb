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
  explicit TurnLauncher(const TurnKernel& kernel) : kernel_(kernel) {}

  void launch(const Queue& queue, const Batch& batch, UntypedBuffer& states);
  /// For the host's own CPU. It keeps what undo() needs.
  void launch_with_undo(const Queue& queue, const Batch& batch, UntypedBuffer& states);
  /// After that launch has failed, puts back the states that it may have changed. Otherwise it does nothing.
  void undo(const Batch& batch, UntypedBuffer& states);

  void wait();
  /// After wait(), these give what the launch wrote.
  void append_outbox(std::vector<Word>& words) const;
  void read_copies(std::span<std::byte> states) const;

  /// Drops the buffers, which a failure may have spoilt for good.
  void clear();

 private:
  void submit(const Queue& queue, const Batch& batch, const BatchHeader& header, UntypedBuffer& states);

  const TurnKernel& kernel_;
  /// Of a launch that can be undone; otherwise 0.
  std::size_t slices_per_item_ = 0;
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
