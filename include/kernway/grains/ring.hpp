#pragma once

#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>

#include <kernway/grains/grains.hpp>
#include <kernway/grains/ring_kernel.hpp>

namespace kw {

/// A ring dropped the message to make room for a newer one. It has not run.
class DroppedError : public QueueFullError {
 public:
  using QueueFullError::QueueFullError;
};

enum class WhenRingFull : std::uint8_t {
  block,        ///< The call waits for room.
  reject,       ///< The call throws kw::QueueFullError.
  drop_oldest,  ///< The oldest message that the loop has not been handed goes. An ask fails with
                ///< kw::DroppedError.
};

struct RingOptions {
  /// Messages that may wait for their turns.
  std::int64_t capacity = 1024;
  WhenRingFull when_full = WhenRingFull::block;
  /// How long the loop polls an empty queue before it parks. The next message brings it back.
  std::chrono::nanoseconds idle_timeout = std::chrono::milliseconds(10);
  /// The longest that one launch of the loop lasts, and so holds up another library that waits for the whole
  /// GPU.
  std::chrono::nanoseconds residency = std::chrono::milliseconds(50);
};

struct RingStatistics {
  /// Whether a resident loop serves the ring, though it may be parked. If not, batches do, and `why_batches`
  /// says why.
  bool is_resident = false;
  std::string why_batches{};
  /// The id of the device that has the loop, if one does.
  std::string device{};
  /// Whether the loop polls now.
  bool is_polling = false;
  std::uint64_t queued = 0;

  /// Messages so far. Each counts in one. The first two were run by the loop, and handed to batches.
  std::uint64_t looped = 0;
  std::uint64_t batched = 0;
  std::uint64_t rejected = 0;
  std::uint64_t dropped = 0;

  std::uint64_t launches = 0;
  /// Times that a device failed under the loop.
  std::uint64_t faults = 0;
};

namespace detail {

class RingState;

/// kw::Ring for a type that is known only at run time. Keys and messages are their bytes.
class UntypedRing {
 public:
  /// `kernel` is an instance of serve_ring.
  UntypedRing(const UntypedGrains& grains, Bytes keys, const Kernel& kernel, const RingShape& shape,
              const RingOptions& options);
  /// Moving copies, so that no handle is ever empty.
  UntypedRing(const UntypedRing&) = default;
  UntypedRing& operator=(const UntypedRing&) = default;

  void tell(std::uint32_t kind, Bytes key, Bytes message) const;
  [[nodiscard]] UntypedAnswer ask(std::uint32_t kind, Bytes key, Bytes message) const;

  /// Waits until the ring's messages so far have had their turns, or were dropped.
  void flush() const;
  /// Refuses new messages, runs those that it has, and frees its keys for another ring.
  void close() const;
  [[nodiscard]] RingStatistics statistics() const;

 private:
  std::shared_ptr<RingState> state_;
};

}  // namespace detail

/// A way to a fixed set of grains that is built for latency: a loop stays on the device and takes each
/// message as it comes. A shared handle that any thread may use. The last one closes the ring.
template <class Grain>
class Ring : private detail::UntypedRing {
 public:
  using Key = KeyOf<Grain>;

  /// Throws kw::Error if an option is out of range, if there is no key, or if another ring has one of them.
  template <detail::AnyColumn Keys>
  Ring(const Grains<Grain>& grains, const Keys& keys, const RingOptions& options = {})
      : UntypedRing(detail::with_bytes_of<Key>(keys, [&](detail::Bytes bytes) {
          return UntypedRing(grains.untyped(), bytes, detail::embedded_kernel<detail::serve_ring<Grain>>(),
                             detail::ring_shape<Grain>, options);
        })) {}
  Ring(const Grains<Grain>& grains, std::initializer_list<Key> keys, const RingOptions& options = {})
      : Ring(grains, std::span(keys), options) {}

  /// These two throw kw::Error if the key is not the ring's, and kw::QueueFullError if `when_full` says so.
  template <class Message>
  void tell(const Key& key, const Message& message) const {
    UntypedRing::tell(detail::message_kind<Grain, Message>(), detail::bytes_in(key),
                      detail::bytes_in(message));
  }

  template <class Message>
  [[nodiscard]] Answer<detail::ReplyOf<Grain, Message>> ask(const Key& key, const Message& message) const {
    return Answer<detail::ReplyOf<Grain, Message>>(UntypedRing::ask(
        detail::message_kind<Grain, Message>(), detail::bytes_in(key), detail::bytes_in(message)));
  }

  using UntypedRing::close;
  using UntypedRing::flush;
  using UntypedRing::statistics;
};

}  // namespace kw
