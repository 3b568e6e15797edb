#include "runtime/memory_pool.hpp"

#include <algorithm>
#include <thread>
#include <vector>

#include "runtime/device_state.hpp"

namespace kw::detail {

std::optional<Block> MemoryPool::take(std::uint64_t bytes, const QueueState* queue) {
  // The slack stays with the buffer, where a full device cannot win it back.
  constexpr std::uint64_t max_slack = std::uint64_t{1} << 20U;
  const std::uint64_t largest = bytes + std::min(bytes / 8, max_slack);
  for (auto entry = by_size_.lower_bound(bytes); entry != by_size_.end() && entry->first <= largest;
       ++entry) {
    const Block& block = entry->second->block;
    if (queue != nullptr && block.queue != queue && !block.users.passed()) continue;
    device_.statistics.bytes_in_use += block.bytes;
    return remove(entry->second);
  }
  return std::nullopt;
}

Block MemoryPool::allocate(Lock& lock, std::uint64_t bytes) {
  Block block{.bytes = bytes};
  {
    const Unlocked unlocked(lock);
    block.memory = device_.call([&] { return device_.executor().allocate(bytes); });
  }
  block.serial = ++device_.statistics.allocations;
  device_.statistics.bytes_in_use += bytes;
  return block;
}

void MemoryPool::give_back(Block block) {
  const std::uint64_t bytes = block.bytes;
  const auto idle = idle_.insert(idle_.end(), {.block = std::move(block)});
  idle->entry = by_size_.emplace_hint(by_size_.lower_bound(bytes), bytes, idle);
  device_.statistics.bytes_in_use -= bytes;
  device_.statistics.bytes_pooled += bytes;
}

Block MemoryPool::remove(std::list<Idle>::iterator idle) {
  Block block = std::move(idle->block);
  by_size_.erase(idle->entry);
  idle_.erase(idle);
  device_.statistics.bytes_pooled -= block.bytes;
  return block;
}

void MemoryPool::set_limit(Lock& lock, std::uint64_t bytes) {
  limit_ = bytes;
  shrink_to_limit(lock);
}

bool MemoryPool::is_over_limit() const { return device_.statistics.bytes_pooled > limit_; }

void MemoryPool::shrink_to_limit(Lock& lock) {
  if (is_over_limit()) release_down_to(lock, limit_, false);
}

bool MemoryPool::release_unused(Lock& lock) { return release_down_to(lock, 0, false); }

bool MemoryPool::release_all(Lock& lock) {
  if (release_down_to(lock, 0, true)) return true;
  if (releasing_threads_ == 0) return false;
  // Memory that another thread is releasing is about to be free as well.
  const Unlocked unlocked(lock);
  std::this_thread::sleep_for(std::chrono::microseconds(100));
  return true;
}

bool MemoryPool::release_down_to(Lock& lock, std::uint64_t bytes, bool also_in_use) {
  if (!device_.may_clean_up()) return false;
  std::vector<Block> blocks;
  for (auto idle = idle_.begin(); idle != idle_.end() && device_.statistics.bytes_pooled > bytes;) {
    const auto candidate = idle++;
    if (also_in_use || candidate->block.users.passed()) blocks.push_back(remove(candidate));
  }
  if (blocks.empty()) return false;

  ++releasing_threads_;
  {
    const Unlocked unlocked(lock);
    for (const Block& block : blocks) {
      block.users.wait();
      device_.executor().release(block.memory);
      bytes_released += block.bytes;
    }
  }
  --releasing_threads_;
  return true;
}

}  // namespace kw::detail
