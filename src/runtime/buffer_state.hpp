#pragma once

#include <cstddef>
#include <memory>

#include <kernway/providers/provider.hpp>
#include "providers/host_memory.hpp"
#include "runtime/failure.hpp"

namespace kw::detail {

/// A place in a device's queue.
struct Fence {
  providers::Queue* queue = nullptr;
  providers::Ticket ticket = 0;

  void wait() const {
    if (queue != nullptr) queue->wait(ticket);
  }
};

class BufferState {
 public:
  BufferState(std::size_t bytes, std::size_t alignment) : memory(bytes, alignment), alignment(alignment) {}

  const providers::HostMemory memory;
  const std::size_t alignment;

  /// Guarded by the scheduler's mutex.
  Fence last_write;
  Fence last_use;

  /// Of a launch that may have written the buffer. It counts as part of the content, so whoever may read or
  /// write the memory may read or write this.
  std::shared_ptr<Failure> failure;
};

struct BufferUse {
  std::shared_ptr<BufferState> buffer;
  bool reads = false;
  bool writes = false;
};

}  // namespace kw::detail
