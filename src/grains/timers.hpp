#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "grains/directory.hpp"
#include "grains/store/store.hpp"

namespace kw::detail {

/// The timers of one grain type, one for each key and kind of message. Putting one off, as a watchdog does
/// with each message, costs only a lookup.
class Timers {
 public:
  using Time = Stamp::Time;
  using Fire =
      std::function<void(std::span<const Word> key, std::size_t kind, std::span<const Word> message)>;

  Timers(const Schema& schema, bool tracks_changes);

  /// Those of a store, which already knows them.
  void restore(std::span<const StoredTimer> timers);
  void set(const Word* key, std::size_t kind, Time due, std::span<const Word> message);
  void cancel(const Word* key, std::size_t kind);

  [[nodiscard]] std::size_t size() const { return size_; }
  /// None is due earlier. It is Time::max() if there is none.
  [[nodiscard]] Time next_due() const { return alarms_.empty() ? unset : alarms_.front().due; }
  /// Fires up to `most` of those that are due, earliest first.
  void fire(Time now, std::int64_t most, const Fire& fire);

  /// Since the last call.
  std::vector<StoredTimer> take_changes();

 private:
  static constexpr Time unset = Time::max();

  struct Timer {
    Time due = unset;
    /// Of its alarm, which is never later than `due`.
    Time alarm = unset;
    bool is_changed = false;
  };
  /// Of one kind. Timers that are unset stay until tidy().
  struct Table {
    Directory keys;
    std::size_t message_words;
    std::vector<Timer> timers;
    std::vector<Word> messages;

    [[nodiscard]] std::span<Word> message(std::size_t slot) {
      return std::span(messages).subspan(slot * message_words, message_words);
    }
  };
  struct Alarm {
    Time due;
    std::uint32_t kind;
    std::uint32_t slot;

    friend auto operator<=>(const Alarm&, const Alarm&) = default;
  };

  void change(std::uint32_t kind, std::uint32_t slot, Time due);
  void set_alarm(std::uint32_t kind, std::uint32_t slot);
  void tidy();

  std::size_t key_words_;
  bool tracks_changes_;
  std::vector<Table> tables_;
  /// A heap, with the earliest first.
  std::vector<Alarm> alarms_;
  std::vector<Alarm> changed_;
  std::size_t size_ = 0;
  std::size_t slots_ = 0;
};

}  // namespace kw::detail
