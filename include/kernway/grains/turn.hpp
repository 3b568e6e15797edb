#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include <kernway/grains/keys.hpp>
#include <kernway/grains/records.hpp>
#include <kernway/grains/stamp.hpp>
#include <kernway/grains/traits.hpp>

namespace kw {

namespace detail {

/// The actions of one turn so far.
struct Outbox {
  Word* words;
  std::uint32_t capacity;
  std::uint32_t used = 0;
  bool has_overflowed = false;
  /// It holds a message or an event.
  bool adds_load = false;

  template <class... Parts>
  void add(Action action, std::uint32_t kind, const Parts&... parts) {
    constexpr std::size_t size = (words_for(sizeof(Parts)) + ... + 0);
    if (size + 1 > capacity - used) {
      has_overflowed = true;
      return;
    }
    words[used++] = action_word(action, kind, size);
    (put(parts), ...);
  }

  template <class Part>
  void put(const Part& part) {
    constexpr std::size_t size = words_for(sizeof(Part));
    words[used + size - 1] = 0;
    // NOLINTNEXTLINE(*-undefined-memory-manipulation): only its assignment may be other than trivial.
    if constexpr (!std::is_empty_v<Part>) std::memcpy(&words[used], &part, sizeof(Part));
    used += size;
  }
};

/// Any std::chrono::duration, rounded up, and kept between zero and a century.
struct TimerDelay {
  // NOLINTBEGIN(*-explicit-*): it stands for a duration.
  template <class Rep, class Period>
  constexpr TimerDelay(std::chrono::duration<Rep, Period> delay) : microseconds(clamped(delay)) {}
  /// For a literal such as 1.5s, since kernels have no long double.
  template <class Period>
  consteval TimerDelay(std::chrono::duration<long double, Period> delay) : microseconds(clamped(delay)) {}
  // NOLINTEND(*-explicit-*)

  template <class Duration>
  static constexpr std::int64_t clamped(Duration delay) {
    using Micro = std::chrono::microseconds;
    constexpr Micro longest = std::chrono::years(100);
    if constexpr (std::chrono::duration<long double>(Duration::max()) > longest) {
      constexpr auto limit =
          std::chrono::duration_cast<Duration>(std::chrono::duration<long double>(longest));
      if (delay > limit) return longest.count();
    }
    return delay > Duration::zero() ? std::chrono::ceil<Micro>(delay).count() : 0;
  }

  std::int64_t microseconds;
};

}  // namespace detail

/// What a handler can do besides changing its state and replying. All of it takes effect when the handler
/// returns, and none of it if the handler fails.
template <class Grain>
class Turn {
 public:
  Turn(const KeyOf<Grain>& key, Stamp stamp, Stamp sent, detail::Outbox& outbox)
      : key_(key), stamp_(stamp), sent_(sent), outbox_(outbox) {}

  [[nodiscard]] const KeyOf<Grain>& key() const { return key_; }
  /// Of this turn, and of all that it sends. It is greater than `sent` and than the grain's earlier turns'.
  [[nodiscard]] Stamp stamp() const { return stamp_; }
  /// Of the message: when the silo admitted it, or the turn that sent it.
  [[nodiscard]] Stamp sent() const { return sent_; }

  template <class Target, class Key, class Message>
  void send(const Key& key, const Message& message) {
    const KeyOf<Target> target = key;
    add_load(detail::Action::send, detail::message_kind<Target, Message>(), id_of<Target>(), target, message);
  }

  /// To every grain of that type that exists when the message's time comes, evicted ones too.
  template <class Target, class Message>
  void broadcast(const Message& message) {
    add_load(detail::Action::broadcast, detail::message_kind<Target, Message>(), id_of<Target>(), message);
  }

  /// To one of the grains with keys from 0 up to `count`: always the same for one subject.
  template <class Target, class Subject, class Message>
  void route(const Subject& subject, std::uint32_t count, const Message& message) {
    send<Target>(routed_key(subject, count), message);
  }

  /// To the host's subscribers.
  template <class Event>
  void emit(const Event& event) {
    add_load(detail::Action::emit, detail::event_kind<Grain, Event>(), event);
  }

  /// Sends the message to this grain once the delay, any std::chrono::duration, is over. A grain has one
  /// timer for each type of message, which this replaces.
  template <class Message>
  void set_timer(detail::TimerDelay delay, const Message& message) {
    outbox_.add(detail::Action::set_timer, detail::message_kind<Grain, Message>(), delay.microseconds,
                message);
  }

  template <class Message>
  void cancel_timer() {
    outbox_.add(detail::Action::cancel_timer, detail::message_kind<Grain, Message>());
  }

 private:
  template <class Target>
  static constexpr std::uint64_t id_of() {
    return detail::grain_id<Target>;
  }

  template <class... Parts>
  void add_load(detail::Action action, std::uint32_t kind, const Parts&... parts) {
    outbox_.adds_load = true;
    outbox_.add(action, kind, parts...);
  }

  const KeyOf<Grain>& key_;
  Stamp stamp_;
  Stamp sent_;
  detail::Outbox& outbox_;
};

}  // namespace kw
