// Merges the small requests of many callers into few launches.
#pragma once

#include <array>
#include <bit>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <kernway/bridge/bridge.hpp>
#include <kernway/bridge/slots.hpp>
#include <kernway/runtime/launch_report.hpp>

namespace kw {

/// A request was turned away, and has not run.
class QueueFullError : public Error {
 public:
  using Error::Error;
};

enum class WhenFull : std::uint8_t {
  block,   ///< `submit` waits for room, until the request's deadline.
  reject,  ///< The request fails with kw::QueueFullError.
};

/// What to do with a kernel that might let one request see or change another's elements.
enum class WhenUnproven : std::uint8_t {
  refuse,     ///< Throws kw::Error, with the place and the reason.
  run_alone,  ///< A launch for each request, whose bounds checks then confine it.
  merge,      ///< The caller vouches for the kernel and for the requests.
};

struct BatcherOptions {
  /// How long a request waits for company before its batch is due.
  std::chrono::nanoseconds max_delay = std::chrono::microseconds(100);
  /// Requests that wait for a launch.
  std::int64_t max_queued = 16384;
  WhenFull when_full = WhenFull::block;
  /// Of all the requests in a launch, at most 2^30. A longer request runs alone.
  std::int64_t max_batch_elements = 1 << 20;
  WhenUnproven when_unproven = WhenUnproven::refuse;
};

struct BatcherStatistics {
  /// Waiting now.
  std::uint64_t queued = 0;
  /// Outcomes so far. Each request counts in one.
  std::uint64_t succeeded = 0;
  std::uint64_t failed = 0;
  std::uint64_t timed_out = 0;
  std::uint64_t cancelled = 0;
  std::uint64_t rejected = 0;
  /// With those that told bad requests from good ones.
  std::uint64_t launches = 0;
  /// The most requests in one of them.
  std::uint64_t largest_batch = 0;
};

namespace detail {

struct BatchRequest;
class BatcherState;
using Deadline = std::chrono::steady_clock::time_point;

/// kw::Reply for results whose type is known only at run time.
class UntypedReply {
 public:
  explicit UntypedReply(std::shared_ptr<BatchRequest> request) : request_(std::move(request)) {}

  /// Whether the request has its outcome.
  [[nodiscard]] bool ready() const;
  /// Makes kw::CancelledError the outcome. Returns false if the request already has one.
  bool cancel() const;
  /// Waits, and tells of the launch that gave the outcome, if one did. Its `error` is what `get` throws.
  [[nodiscard]] LaunchReport report() const;
  /// Waits, and throws the request's error if it has one.
  [[nodiscard]] std::span<const std::byte> bytes() const;

 private:
  std::shared_ptr<BatchRequest> request_;
};

/// kw::Batcher for elements whose type is known only at run time.
class UntypedBatcher {
 public:
  UntypedBatcher(const Bridge& bridge, OpenCall call, const BatcherOptions& options);

  [[nodiscard]] UntypedReply submit(std::span<const std::byte> elements, Deadline deadline) const;
  /// Launches what is queued without further delay, and cancels later requests. It does not wait.
  void close() const;
  [[nodiscard]] BatcherStatistics statistics() const;
  /// The most requests that it merges.
  [[nodiscard]] std::size_t batch_size() const;

 private:
  std::shared_ptr<BatcherState> state_;
};

/// It saturates instead of overflowing.
Deadline deadline_after(std::chrono::duration<double> timeout);

}  // namespace detail

/// The one outcome of a request. Any thread may use it, also after its batcher is gone. Dropping it does not
/// cancel the request.
template <class Output>
class Reply : private detail::UntypedReply {
 public:
  explicit Reply(detail::UntypedReply reply) : UntypedReply(std::move(reply)) {}

  /// Waits for the request's results. Throws its kw::KernelError, kw::TimeoutError, kw::CancelledError or
  /// kw::QueueFullError, or the bridge's error if no device could serve it.
  [[nodiscard]] std::vector<Output> get() const {
    const std::span<const std::byte> all = bytes();
    std::vector<Output> results;
    results.reserve(all.size() / sizeof(Output));
    for (std::size_t at = 0; at < all.size(); at += sizeof(Output)) results.push_back(element_at(&all[at]));
    return results;
  }

  /// As `get`, for a request with one result, such as a score.
  [[nodiscard]] Output value() const {
    const std::span<const std::byte> all = bytes();
    if (all.size() != sizeof(Output)) {
      throw Error("value() needs a reply of one element, but this has " +
                  std::to_string(all.size() / sizeof(Output)) + "; use get()");
    }
    return element_at(all.data());
  }

  using UntypedReply::cancel;
  using UntypedReply::ready;
  using UntypedReply::report;

 private:
  static Output element_at(const std::byte* unaligned) {
    std::array<std::byte, sizeof(Output)> element;
    std::memcpy(element.data(), unaligned, element.size());
    return std::bit_cast<Output>(element);
  }
};

/// Gives each request what a launch of its own would. A shared handle that any thread may use. Dropping the
/// last one serves the requests that are queued, and waits for their outcomes.
template <class Input, class Output = Input>
class Batcher : private detail::UntypedBatcher {
 public:
  /// For a kernel of a kw::Module. Each argument is one of kw::slot, or else is shared by all requests.
  /// Throws kw::Error if one does not suit the kernel, or if the kernel writes to a shared one.
  template <class... Arguments>
  Batcher(const Bridge& bridge, const Kernel& kernel, const BatcherOptions& options, Arguments&&... arguments)
      : UntypedBatcher(bridge,
                       detail::open_call<Input, Output>(kernel, std::forward<Arguments>(arguments)...),
                       options) {}
  explicit Batcher(detail::UntypedBatcher batcher) : UntypedBatcher(std::move(batcher)) {}

  /// Copies the elements. If the deadline comes before the results, the outcome is kw::TimeoutError.
  [[nodiscard]] Reply<Output> submit(
      std::span<const Input> elements,
      std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max()) const {
    return Reply<Output>(UntypedBatcher::submit(std::as_bytes(elements), deadline));
  }
  [[nodiscard]] Reply<Output> submit(std::span<const Input> elements,
                                     std::chrono::duration<double> timeout) const {
    return submit(elements, detail::deadline_after(timeout));
  }

  using UntypedBatcher::batch_size;
  using UntypedBatcher::close;
  using UntypedBatcher::statistics;

  /// Not for direct use.
  [[nodiscard]] const detail::UntypedBatcher& untyped() const { return *this; }
};

/// A kw::Batcher for a kernel of a file that kernway_add_kernels lists, with the element types of its slots.
template <auto kernel, class... Arguments>
auto make_batcher(const Bridge& bridge, const BatcherOptions& options, Arguments&&... arguments) {
  using Slots = detail::SlotsOf<kernel, Arguments...>;
  return Batcher<typename Slots::Input, typename Slots::Output>(
      detail::UntypedBatcher(bridge, Slots::open_call(std::forward<Arguments>(arguments)...), options));
}

}  // namespace kw
