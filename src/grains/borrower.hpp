#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include <kernway/grains/records.hpp>
#include <kernway/grains/stamp.hpp>

namespace kw::detail {

/// Takes the turns of some grains outside of batches, while it has their states. The silo takes them back for
/// whatever else needs them: a message by another way, a checkpoint, a snapshot, an eviction or a move.
class Borrower {
 public:
  /// `grain` is a place among the borrowed keys, and `actions` are what the turn wrote, without its reply.
  using TurnVisitor = std::function<void(std::size_t grain, Stamp stamp, std::span<const Word> actions)>;

  virtual ~Borrower() = default;

  /// On a caller's thread: waits until the messages that it has so far have had their turns.
  virtual void wait_for_queued() = 0;

  // The rest are called on the silo's thread, between batches.

  /// Whether it has a use for the states now. Engine::wake() has that asked again.
  [[nodiscard]] virtual bool wants_states() = 0;
  /// One state for each key. Its turns get stamps above `stamp`.
  virtual void lend(std::span<const std::byte> states, Stamp stamp) = 0;
  /// Stops taking turns, and writes the states as the finished turns left them. Returns the last stamp it gave.
  virtual Stamp recall(std::span<std::byte> states) = 0;
  /// Visits the finished turns that have actions for the silo, each once and in order.
  virtual void drain(const TurnVisitor& visit) = 0;
};

}  // namespace kw::detail
