#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include <kernway/bridge/batcher.hpp>
#include <kernway/grains/stamp.hpp>

namespace kw {

enum class Delivery : std::uint8_t {
  before_commit,  ///< As soon as the turn is over. A crash may still undo that turn.
  after_commit,   ///< Once the turn is durable.
};

/// What to do about a store that a living silo owns.
enum class WhenOwned : std::uint8_t {
  wait,       ///< Until that silo closes. Past `owner_timeout`, throws kw::OwnershipError.
  refuse,     ///< Throws kw::OwnershipError.
  take_over,  ///< That silo's next commit fails with kw::OwnershipError.
};

struct StoreOptions {
  /// An SQLite database, which is made if it does not exist.
  std::filesystem::path file{};
  /// The longest that a change waits for a checkpoint to begin.
  std::chrono::nanoseconds checkpoint_interval = std::chrono::seconds(1);
  Delivery replies = Delivery::before_commit;
  Delivery events = Delivery::before_commit;
  WhenOwned when_owned = WhenOwned::wait;
  std::chrono::nanoseconds owner_timeout = std::chrono::seconds(60);
};

/// A message that failed and that nobody had asked, or a subscriber that threw.
struct GrainFailure {
  std::string grain_name;
  /// The text of a string key, or the digits of a number.
  std::string key;
  std::exception_ptr error;
  /// What `error` says.
  std::string what;
};

struct SiloOptions {
  /// Without one, grains last as long as the silo.
  std::optional<StoreOptions> store{};
  /// Callers' messages that may wait for their turns.
  std::int64_t max_queued = 1 << 17;
  WhenFull when_full = WhenFull::block;
  /// Handlers' messages, events and replies that may wait. From half of this on, callers are held back and
  /// timers wait; past it, a turn that sends or emits fails.
  std::int64_t max_in_flight = 1 << 23;
  /// The most messages that run together.
  std::int64_t max_batch = 1 << 15;
  /// The most turns that one grain takes before all others have had theirs.
  std::int64_t max_turns = 4096;
  /// The parts of each grain type that are placed on devices, and moved, one by one.
  std::int64_t shards = 4;
  /// How long a call waits while no device works or the store fails, before it throws the reason. Also how
  /// long closing waits for messages that grains keep sending.
  std::chrono::nanoseconds stall_timeout = std::chrono::seconds(10);
  /// Called on the silo's thread for subscribers. By default the first few failures go to standard error.
  std::function<void(const GrainFailure&)> on_failure{};
  /// The wall clock behind stamps, timers and idleness, for tests that set the time. Any thread calls it.
  std::function<Stamp::Time()> clock{};
};

}  // namespace kw
