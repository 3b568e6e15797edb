#pragma once

#include <condition_variable>
#include <cstdint>
#include <span>
#include <thread>
#include <vector>

#include "runtime/buffer_state.hpp"
#include "runtime/lock.hpp"

namespace kw::detail {

class Claim;

/// All claims, granted or waiting, in order of arrival.
struct ClaimTable {
  std::vector<Claim*> claims;
  std::condition_variable changed;
};

/// A thread's hold on ranges of buffers while it works on them without the runtime's lock. Claims put the
/// operations of all threads in one order; a launch drops its own once it is queued. The lock is held when
/// one is made and when it ends.
class Claim {
 public:
  enum class Kind : std::uint8_t {
    /// Readers share a range, and a writer has it alone.
    use,
    /// A use that also has the device to itself, with every buffer that has memory there.
    use_and_evict,
    /// A use that does not wait in line. See is_free().
    upkeep,
    /// Inside a use: keeps two readers from filling the same copy.
    move,
    /// Holds back every operation, except for loans that have begun.
    pause,
    /// Holds back the launches on one device.
    halt,
    /// Inside a halt: takes a buffer off the device. Loans that have begun go on, unless a download could
    /// overwrite what they write.
    vacate,
  };

  /// Waits for its turn. Throws kw::Error if that would never come. `device` is the one to launch on.
  Claim(Lock& lock, Kind kind, std::span<const BufferUse> uses, const DeviceState* device = nullptr);
  /// Only joins the line, for a halt or a vacate. Call try_to_take() until it says so.
  Claim(Kind kind, std::span<const BufferUse> uses, const DeviceState& device);
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim();

  /// Throws kw::Error if its turn would never come.
  [[nodiscard]] bool try_to_take();

  /// From now on the user's code runs, for as long as it likes.
  void begin_loan();

  /// Whether no thread, not even this one, is working on the buffer.
  [[nodiscard]] static bool is_free(const BufferState& buffer);
  /// Drops the claims of the threads that the child lacks.
  static void after_fork();

 private:
  [[nodiscard]] bool overlaps(const Claim& other) const;
  [[nodiscard]] bool would_evict_from(const Claim& other) const;
  [[nodiscard]] bool excludes(const Claim& other) const;
  [[nodiscard]] bool is_blocked(bool waits_in_line) const;
  [[nodiscard]] bool waits_for(std::thread::id thread, std::size_t depth) const;
  void wait_for_turn(Lock& lock);
  void leave();

  ClaimTable& table_;
  const Kind kind_;
  const std::span<const BufferUse> uses_;
  const DeviceState* const device_;
  const std::thread::id thread_ = std::this_thread::get_id();
  bool is_granted_ = false;
  bool is_loan_ = false;
};

}  // namespace kw::detail
