#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <limits>
#include <memory>
#include <utility>

namespace kw::detail {

/// The number of launches submitted before some point, on all devices. Comparing moments, rather than looking
/// at a flag when a launch happens to start, makes the spread of an error follow program order and not
/// timing.
using Moment = std::uint64_t;
inline constexpr Moment never = std::numeric_limits<Moment>::max();

/// Tells one kw::Queue from all others, past and present.
using QueueId = std::uint64_t;
inline constexpr QueueId no_queue = 0;

/// Why a command failed. Its event and the buffers that it may have written share this.
class Failure {
 public:
  Failure(std::exception_ptr error, bool is_lasting, QueueId queue = no_queue)
      : is_lasting(is_lasting), queue(queue), cause_(std::make_shared<Cause>(std::move(error))) {}
  /// Of a command whose input `earlier` spoilt.
  Failure(const Failure& earlier, bool is_lasting, QueueId queue)
      : is_lasting(is_lasting), queue(queue), cause_(earlier.cause_) {}

  /// The data that it leaves is not even a kernel's unfinished work, so acknowledging it clears no buffer.
  const bool is_lasting;
  const QueueId queue;

  [[nodiscard]] const std::exception_ptr& error() const { return cause_->error; }

  /// Throws the error to someone who met it on the way to something else.
  [[noreturn]] void report(Moment now) {
    keep_first(cause_->reported, now);
    std::rethrow_exception(cause_->error);
  }

  /// Throws the error to someone who asked about this very launch, and so knows which buffers it left
  /// unfinished.
  [[noreturn]] void acknowledge(Moment now) {
    keep_first(acknowledged_, now);
    report(now);
  }

  [[nodiscard]] bool was_reported() const { return cause_->reported != never; }
  [[nodiscard]] bool acknowledged() const { return acknowledged_ != never; }
  [[nodiscard]] bool spoils_reading_at(Moment moment) const { return is_lasting || acknowledged_ > moment; }
  /// Nothing tells whether a kernel wrote every element, so it counts as a repair only if it was launched by
  /// a program that had seen the error.
  [[nodiscard]] bool outlasts_writing_at(Moment moment) const { return cause_->reported > moment; }

 private:
  struct Cause {
    explicit Cause(std::exception_ptr error) : error(std::move(error)) {}  // NOLINT(*-throw-keyword-missing)

    const std::exception_ptr error;
    std::atomic<Moment> reported = never;
  };

  static void keep_first(std::atomic<Moment>& first, Moment now) {
    Moment unset = never;
    first.compare_exchange_strong(unset, now);
  }

  const std::shared_ptr<Cause> cause_;
  std::atomic<Moment> acknowledged_ = never;
};

}  // namespace kw::detail
