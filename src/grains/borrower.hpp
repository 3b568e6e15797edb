#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <span>
#include <vector>

#include <kernway/grains/records.hpp>
#include <kernway/grains/stamp.hpp>

namespace kw::detail {

class DeviceState;

/// What a borrower's finished turns leave for the silo.
struct LentTurns {
  struct Turn {
    /// Its key's place among the borrowed ones.
    std::uint32_t grain;
    Stamp stamp;
    /// Its share of `actions`, which hold no replies.
    std::size_t words;
    /// Of a message that nobody had asked.
    std::exception_ptr error;
  };

  /// In order. Those that left nothing are only counted.
  std::vector<Turn> turns;
  std::vector<Word> actions;
  std::uint64_t count = 0;
  std::uint64_t failed_asks = 0;
};

/// Takes the turns of some grains outside of batches, while it has their states. The silo takes them back for
/// whatever else needs them: a message by another way, a checkpoint, a snapshot or an eviction.
class Borrower {
 public:
  virtual ~Borrower() = default;

  // These are called on callers' threads.

  /// Returns once the messages that it has so far have had their turns, or are in the inbox.
  virtual void wait_for_queued() = 0;
  /// Before and after the inbox admits a message for one of its grains, which must keep its place in its
  /// sender's order.
  virtual void before_admission() = 0;
  virtual void after_admission() = 0;
  /// From now on it takes only subscribers' messages, and puts all that it has into the inbox.
  virtual void begin_closing() = 0;

  // The rest are called on the silo's thread. They wait for no device.

  /// Where its first grain's shard is, and whether callers are held back.
  virtual void brief(DeviceState& device, bool holds_back) = 0;
  /// Whether it has a use for the states now. Engine::wake() has that asked again.
  [[nodiscard]] virtual bool wants_states() = 0;
  /// One state for each key. Its turns get stamps above `stamp`.
  virtual void lend(std::span<const std::byte> states, Stamp stamp) = 0;
  /// Stops taking turns, and writes the states as the finished turns left them. The silo's clock has seen
  /// their stamps.
  virtual void recall(std::span<std::byte> states) = 0;
  /// Since the last call.
  [[nodiscard]] virtual LentTurns drain() = 0;
  /// The silo has ended.
  virtual void shut(const std::exception_ptr& reason) = 0;
};

using Borrowers = std::vector<std::shared_ptr<Borrower>>;

}  // namespace kw::detail
