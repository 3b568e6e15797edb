#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include <kernway/providers/provider.hpp>

#include "providers/cuda/context.hpp"
#include "providers/cuda/kernel.hpp"
#include "providers/cuda/parameters.hpp"

namespace kw::providers::cuda {

/// Shared, because a thread waits for it with no lock held.
using Mark = std::shared_ptr<Owned<api::Event>>;

/// Work that a stream has been given, and what remains to do on the host once it has run.
struct Step {
  /// Only the last step of a command has one.
  Observer* observer = nullptr;
  std::exception_ptr error;
  /// Recorded before the command, on a timed queue.
  Mark start;
  /// Recorded after the step. Few steps have one, since that costs as much as a launch.
  Mark end;

  /// Of a launch that started.
  const Kernel* kernel = nullptr;
  Extras extras;
  Size3 items{};
  /// Of a launch that a library runs instead.
  std::string_view library;

  /// Of a download.
  std::span<const std::byte> staged;
  std::byte* destination = nullptr;

  /// The last ticket that has finished once this step has.
  Ticket ticket = 0;
};

/// A stream and its unfinished steps. One thread at a time adds steps, while any may wait for them.
class Timeline {
 public:
  /// Steps count from 1.
  using Position = std::uint64_t;

  enum class Marking : std::uint8_t { never, sometimes, always };

  Timeline(const Context& context, bool timed);
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;
  ~Timeline() { context_.remove_stream(stream()); }

  [[nodiscard]] api::Stream stream() const { return stream_.get(); }
  /// These two are for the thread that adds.
  [[nodiscard]] Position last_position() const { return last_position_; }
  [[nodiscard]] Ticket last_ticket() const { return last_ticket_; }

  /// These two need the context to be current. If the driver fails, the device is lost.
  Mark mark();
  void add(Step step, Marking marking);

  /// A mark that comes after the ticket; null if that has finished or the device is lost.
  Mark mark_after(Ticket ticket);

  Ticket completed();
  void wait(Ticket ticket);
  void wait_for_step(Position position);

 private:
  /// Returns not_ready if the device is lost first.
  [[nodiscard]] api::Result await(api::Event event) const;
  Mark record_mark();
  void recycle(Mark& mark);
  [[nodiscard]] Position position_of(Ticket ticket) const;
  /// The first step from `position` on that has a mark. If none has, the newest gets one.
  Position marked_from(Position position);
  Step& step_at(Position position) { return steps_[position - finished_position_.load() - 1]; }
  void finish_through(Position position);
  Outcome conclude(const Step& step) const;
  void fail_if_lost();

  const Context& context_;
  const bool timed_;
  const Owned<api::Stream> stream_;

  std::mutex mutex_;
  std::deque<Step> steps_;
  std::vector<Mark> spare_marks_;
  Position last_position_ = 0;
  Position last_marked_ = 0;
  Ticket last_ticket_ = 0;
  std::atomic<Position> finished_position_ = 0;
  std::atomic<Ticket> finished_ticket_ = 0;
};

}  // namespace kw::providers::cuda
