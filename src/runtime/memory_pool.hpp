#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <map>
#include <optional>

#include <kernway/providers/provider.hpp>

#include "runtime/fence.hpp"
#include "runtime/lock.hpp"

namespace kw::detail {

class DeviceState;

inline constexpr std::uint64_t block_alignment = 256;

struct Block {
  providers::Memory memory = 0;
  std::uint64_t bytes = 0;
  /// Tells it from earlier blocks that had the same Memory.
  std::uint64_t serial = 0;
  /// The queue that it was last taken for.
  const QueueState* queue = nullptr;
  /// Commands that still use it for an earlier buffer.
  Fences users;
  /// It belongs to a Lender, and never enters the pool.
  bool is_borrowed = false;
};

/// One device's blocks that belong to no buffer. The runtime's lock guards it.
class MemoryPool {
 public:
  explicit MemoryPool(DeviceState& device) : device_(device) {}

  /// A block that fits closely. It may still be in use, but only if it was last taken for `queue`, so that
  /// queues with nothing in common do not come to wait for each other. A null `queue` accepts any.
  std::optional<Block> take(std::uint64_t bytes, const QueueState* queue);
  /// Asks the device. `bytes` is a multiple of block_alignment.
  Block allocate(Lock& lock, std::uint64_t bytes);
  void give_back(Block block);

  void set_limit(Lock& lock, std::uint64_t bytes);
  [[nodiscard]] bool is_over_limit() const;
  /// Releases the blocks that have been idle longest. It waits for none.
  void shrink_to_limit(Lock& lock);

  /// These return whether there was anything to release. The second waits for the blocks' users.
  bool release_unused(Lock& lock);
  bool release_all(Lock& lock);

  void after_fork() { releasing_threads_ = 0; }

  /// All that has gone back to the driver. It needs no lock.
  std::atomic<std::uint64_t> bytes_released = 0;

 private:
  struct Idle;
  using Index = std::multimap<std::uint64_t, std::list<Idle>::iterator>;
  struct Idle {
    Block block;
    Index::iterator entry;
  };

  Block remove(std::list<Idle>::iterator idle);
  bool release_down_to(Lock& lock, std::uint64_t bytes, bool also_in_use);

  DeviceState& device_;
  std::uint64_t limit_ = std::uint64_t{1024} << 20;
  /// Oldest first.
  std::list<Idle> idle_;
  /// Among blocks of one size, newest first.
  Index by_size_;
  unsigned releasing_threads_ = 0;
};

}  // namespace kw::detail
