#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "providers/opencl/context.hpp"

namespace kw::providers::opencl {

class Timeline;

/// What one ticket stands for.
struct Command {
  struct Step {
    Owned<cl_event> event;
    /// It is the work that was asked for, and no errand before or after it.
    bool is_work = false;
  };

  Observer* observer = nullptr;
  /// These complete "failed to".
  const char* action = "";
  const std::string* kernel_name = nullptr;

  std::vector<Step> steps;
  /// Commands of other queues, whose observers hear first.
  std::vector<std::pair<std::shared_ptr<Timeline>, Ticket>> follows;
  /// What a step reads or writes until it has finished.
  std::vector<std::byte> staged;
  /// Set if only some of its steps could be queued.
  std::exception_ptr error;
  /// Reads what the kernel handed back, unless the outcome has an error.
  std::function<void(Outcome&)> collect;
};

/// A queue's unfinished commands. It has no thread: whoever asks about a ticket tells the observers.
class Timeline {
 public:
  Timeline(const Context& context, bool timed) : context_(context), timed_(timed) {}

  Ticket push(Command command);
  /// The ticket that the next push returns.
  [[nodiscard]] Ticket next_ticket() const;

  Ticket completed() { return retire(UINT64_MAX, false); }
  void wait(Ticket ticket) { retire(ticket, true); }

  /// Calls `use` with the ticket's last event, and returns true, unless the ticket has completed.
  bool with_last_event(Ticket ticket, const std::function<void(cl_event)>& use) const;

 private:
  Ticket retire(Ticket until, bool may_wait);
  [[nodiscard]] Outcome outcome_of(const Command& command) const;
  [[nodiscard]] std::chrono::nanoseconds duration_of(const Command& command) const;

  const Context& context_;
  const bool timed_;

  mutable std::mutex mutex_;
  std::condition_variable turn_ended_;
  std::deque<Command> commands_;
  Ticket completed_ = 0;
  /// One thread at a time looks after the first command, and does so without the lock.
  bool turn_is_taken_ = false;
};

}  // namespace kw::providers::opencl
