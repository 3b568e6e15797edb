// Messages between a program and its worker, through two rings in shared memory.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace kw::providers::isolation {

/// What the other process wrote makes no sense.
struct Garbled : std::exception {
  [[nodiscard]] const char* what() const noexcept override { return "the shared memory holds garbage"; }
};

/// One end. Each process writes only to its own half of the memory, and the worker cannot write to the other.
/// A wild kernel can overwrite the worker's half at any moment, so nothing is used before it is copied out
/// and checked; what fails a check throws Garbled.
///
/// One thread may send while another receives.
class Channel {
 public:
  enum class End : std::uint8_t { program, worker };
  /// How much has been sent, modulo 2^32.
  using Position = std::uint32_t;
  /// Called before each sleep. It throws to give up.
  using OnStall = std::function<void()>;

  /// The most raw bytes that go with one message.
  static constexpr std::size_t max_bulk = std::size_t{64} << 10U;
  /// The program's end sleeps no longer at a time.
  static constexpr std::chrono::milliseconds longest_sleep{50};

  /// Maps the channel with this number in the memory file. The program's end comes first, and makes room for
  /// it. Throws kw::OutOfMemoryError.
  Channel(int file, std::size_t number, End end);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  /// Waits for room. The message may have any size, and has a checksum. The bulk has none.
  void send(std::string_view message, std::span<const std::byte> bulk, const OnStall& on_stall);

  /// How much the other end has sent, unchecked. Any thread may ask.
  [[nodiscard]] Position arrived() const;
  /// Returns when more than `seen` has arrived, or earlier. Any thread may wait.
  void await_more(Position seen, const OnStall& on_stall);

  /// Takes the next message, if all of it lies before `end`, which arrived() gave.
  bool receive(Position end);
  /// Waits for it.
  void receive_next(const OnStall& on_stall);
  [[nodiscard]] std::string_view message() const { return message_; }
  [[nodiscard]] std::size_t bulk_size() const { return bulk_size_; }
  /// A message that has bulk needs this before the next is received. Returns the rest of `to`.
  std::span<std::byte> take_bulk(std::span<std::byte> to);

  /// Wakes this end's threads, and keeps them from sleeping again.
  void interrupt();

 private:
  struct Counter;
  struct Half;
  struct Frame;

  static void publish(Counter& ours, const Counter& theirs, std::uint32_t value);
  void await_change(Counter& ours, const Counter& theirs, std::uint32_t seen, const OnStall& on_stall) const;
  void send_frame(std::string_view part, bool continues, std::span<const std::byte> bulk,
                  const OnStall& on_stall);
  void put(std::span<const std::byte> bytes);
  void get(std::span<std::byte> bytes);
  void release_room();

  const End end_;
  Half* const halves_;
  Half& ours_;
  Half& theirs_;
  std::atomic<bool> is_interrupted_ = false;

  Position written_;
  /// The last that the other end was seen to have read.
  Position taken_;

  Position read_;
  std::string message_;
  bool is_partial_ = false;
  std::size_t bulk_size_ = 0;
};

}  // namespace kw::providers::isolation
