#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <limits>
#include <utility>

namespace kw::detail {

/// The number of launches submitted before some point, on all devices. Comparing moments, rather than looking
/// at a flag when a launch happens to start, makes the spread of an error follow program order and not
/// timing.
using Moment = std::uint64_t;
inline constexpr Moment never = std::numeric_limits<Moment>::max();

/// Why a launch failed. Its event and the buffers that it may have written share this.
class Failure {
 public:
  explicit Failure(std::exception_ptr error) : error_(std::move(error)) {}  // NOLINT(*-throw-keyword-missing)

  [[nodiscard]] const std::exception_ptr& error() const { return error_; }

  /// Throws the error to someone who met it on the way to something else.
  [[noreturn]] void report(Moment now) {
    keep_first(reported_, now);
    std::rethrow_exception(error_);
  }

  /// Throws the error to someone who asked about this very launch, and so knows which buffers it left
  /// unfinished.
  [[noreturn]] void acknowledge(Moment now) {
    keep_first(acknowledged_, now);
    report(now);
  }

  [[nodiscard]] bool reported_by(Moment moment) const { return reported_ <= moment; }
  [[nodiscard]] bool acknowledged_by(Moment moment) const { return acknowledged_ <= moment; }
  [[nodiscard]] bool acknowledged() const { return acknowledged_ != never; }

 private:
  static void keep_first(std::atomic<Moment>& first, Moment now) {
    Moment unset = never;
    first.compare_exchange_strong(unset, now);
  }

  const std::exception_ptr error_;
  std::atomic<Moment> reported_ = never;
  std::atomic<Moment> acknowledged_ = never;
};

}  // namespace kw::detail
