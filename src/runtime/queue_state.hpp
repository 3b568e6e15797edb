#pragma once

#include <atomic>
#include <chrono>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include <kernway/providers/provider.hpp>

#include "runtime/command.hpp"
#include "runtime/fence.hpp"
#include "runtime/lock.hpp"

namespace kw::detail {

class DeviceState;

using PrintSink = std::function<void(std::string_view)>;

/// A provider's queue and the commands in it. It lives as long as the process, so fences point to it freely.
class QueueState {
 public:
  QueueState(DeviceState& device, std::unique_ptr<providers::Queue> queue, bool timed)
      : device(device), timed(timed), queue_(std::move(queue)) {}

  DeviceState& device;
  const bool timed;

  /// Queues the command behind `after`. `issue` hands it to the provider and returns its last ticket. The
  /// caller holds a Claim, which keeps forks away.
  void submit(Lock& lock, const Fences& after, std::shared_ptr<Command> command,
              const std::function<providers::Ticket(providers::Queue&)>& issue);
  /// Retires what is known to have finished, and waits if the queue is still too long.
  void make_room(Lock& lock);

  /// The runtime's lock is held.
  [[nodiscard]] Fence last() { return {this, last_ticket_}; }
  [[nodiscard]] providers::Ticket retired() const { return retired_; }

  /// These two ask the device. The runtime's lock is not held.
  void wait(providers::Ticket ticket);
  /// Returns the last ticket that has finished.
  providers::Ticket poll();

  /// These return whether the provider promises that the launches end soon. The lock is not held.
  bool cancel(providers::Ticket ticket);
  bool cancel_launches();
  /// Cancels the launches whose last tickets are in that range, and keeps a bridge from trying them again.
  bool call_off(providers::Ticket first, providers::Ticket last);
  bool call_off_up_to(providers::Ticket last) { return call_off(0, last); }

  /// For the watchdog, which holds the lock.
  [[nodiscard]] bool has_commands() const { return !commands_.empty() || !entering_.empty(); }
  /// That of the command which has this ticket or is about to get it; null if there is none.
  [[nodiscard]] std::shared_ptr<TimeLimit> limit_of(providers::Ticket ticket) const;

 private:
  class Entering;

  /// Those that `choose` accepts, which runs under the lock.
  bool cancel_launches(const std::function<bool(Command&)>& choose);
  void hold_back(const Fences& after);
  /// The commands up to `finished` certainly have; later ones retire too if they can without a wait.
  void retire(Lock& lock, providers::Ticket finished);

  const std::unique_ptr<providers::Queue> queue_;

  /// Keeps the calls that queue something apart. It is taken before the runtime's lock.
  std::mutex issuing_;
  Fences followed_;

  std::deque<std::shared_ptr<Command>> commands_;
  /// Of launches that are being queued. A provider may run part of one before it returns the ticket.
  std::vector<std::shared_ptr<TimeLimit>> entering_;
  providers::Ticket last_ticket_ = 0;
  std::atomic<providers::Ticket> retired_ = 0;
};

/// What the copies of one kw::Queue share. When it ends, its QueueState can serve another.
class QueueLease {
 public:
  QueueLease(QueueState& queue, QueueId id) : queue(queue), id(id) {}
  QueueLease(const QueueLease&) = delete;
  QueueLease& operator=(const QueueLease&) = delete;
  ~QueueLease();

  QueueState& queue;
  const QueueId id;
  /// Set before the lease is shared.
  std::optional<std::chrono::nanoseconds> timeout;
  /// Guarded by the runtime's lock.
  std::shared_ptr<const PrintSink> print_sink;
};

}  // namespace kw::detail
