// One attempt of a bridge's launch, as the runtime sees it.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "bridge/routing/route.hpp"
#include "runtime/call.hpp"
#include "runtime/launch.hpp"

namespace kw::detail {

class Entry;

/// It shares its call with the other attempts, and leaves it to its maker to report a failure.
class Attempt : public Launch {
 public:
  /// `print_sink` is null for the device's.
  Attempt(Route& route, std::shared_ptr<const Call> call, std::shared_ptr<const PrintSink> print_sink);

  /// Throws if nothing was queued.
  static void queue(const std::shared_ptr<Attempt>& attempt, const QueueLease& lease,
                    std::span<const BufferUse> uses);

  [[nodiscard]] Clock::time_point finished() const { return finished_; }

 protected:
  void retire() noexcept override;

  Route& route_;

 private:
  void bind(Lock& lock, std::span<const BufferUse> uses) override;
  providers::Ticket issue(providers::Queue& queue) override;
  void has_finished() noexcept override { finished_ = Clock::now(); }

  std::shared_ptr<const Call> call_;
  std::vector<providers::Binding> bindings_;
  PreparedCall prepared_;
  Step step_;
  Clock::time_point finished_;
};

/// An attempt on the caller's own buffers, as against a replay's.
class LiveAttempt final : public Attempt {
 public:
  LiveAttempt(Route& route, std::shared_ptr<Errand> errand);

  /// Call it if it was not queued.
  void withdraw();

 private:
  bool admit(Lock& lock, std::span<const BufferUse> uses) override;
  void clear_the_way(Lock& lock) override;
  [[nodiscard]] std::shared_ptr<Recipe> recipe() const override;
  void was_queued(Lock& lock, std::span<const BufferUse> uses) override;
  void call_off() override;
  void retire() noexcept override;

  bool reserve_place();
  void release_place();

  std::shared_ptr<Errand> errand_;
  bool has_place_ = false;
};

}  // namespace kw::detail
