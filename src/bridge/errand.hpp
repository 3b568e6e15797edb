#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "bridge/bridge_launch.hpp"
#include "bridge/routing/itinerary.hpp"
#include "runtime/event_state.hpp"

namespace kw::detail {

/// What a bridge's event stands for: one launch, from its first attempt to its only outcome. Once it is over
/// it holds nothing but that outcome. Call it without the runtime's lock, unless a comment says otherwise.
class Errand final : public EventState, public std::enable_shared_from_this<Errand> {
 public:
  Errand(std::shared_ptr<BridgeCore> core, std::shared_ptr<const Call> call, const Steering& steering);

  /// Returns once a device has queued it, and throws if none would.
  void start();

  [[nodiscard]] bool ready() override;
  void wait() override;
  bool cancel() override;
  [[nodiscard]] std::chrono::nanoseconds duration() override;
  [[nodiscard]] LaunchReport report() override;

  /// With or without the lock.
  [[nodiscard]] bool is_over() const { return stage_ == Stage::over; }
  /// Waits until it is over, replaying it if need be.
  void settle() override;

  /// It is not tried again. With or without the lock.
  void call_off() { itinerary_.call_off(); }

  /// Makes the entry. The buffers are claimed.
  void log(Lock& lock, std::span<const BufferUse> uses);
  /// Takes note of the outcome of the queued attempt, which has retired.
  void observe() noexcept;

  /// A device has failed it. The rest is then for the thread that replays.
  [[nodiscard]] bool needs_replay() const { return stage_ == Stage::needs_replay; }
  [[nodiscard]] Itinerary& itinerary() { return itinerary_; }
  void attempt_failed(const std::exception_ptr& error, bool is_inherited);
  /// Either `failure` is null, or else `success`, which is the attempt that gave the result.
  void conclude(std::shared_ptr<Failure> failure, bool is_inherited, const Launch* success);

  /// These are null once it is over.
  std::shared_ptr<BridgeCore> core;
  std::shared_ptr<const Call> call;
  std::shared_ptr<Entry> entry;
  std::shared_ptr<const PrintSink> print_sink;

 private:
  enum class Stage : std::uint8_t { running, needs_replay, over };

  void queue_somewhere();
  void end(std::unique_lock<std::mutex>& lock, Clock::time_point finished, bool is_inherited);

  const std::size_t lane_;
  const bool is_timed_;
  bool is_remembered_;
  Itinerary itinerary_;
  LaunchMark mark_;
  std::shared_ptr<LiveAttempt> attempt_;

  /// Held while the stage changes.
  std::mutex mutex_;
  std::atomic<Stage> stage_ = Stage::running;

  std::optional<Device> device_;
  std::vector<Detour> detours_;
  std::shared_ptr<Failure> failure_;
  std::chrono::nanoseconds duration_{};
  std::string library_;
};

}  // namespace kw::detail
