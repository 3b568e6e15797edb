#pragma once

#include <cstddef>

namespace kw::detail {

struct HostExchange;

/// The item that a kernel built by the host compiler runs as. A plain call sees item 0 of 1.
struct HostItem {
  std::size_t local_id[3] = {0, 0, 0};
  std::size_t group_id[3] = {0, 0, 0};
  std::size_t group_size[3] = {1, 1, 1};
  std::size_t global_size[3] = {1, 1, 1};
  void* dynamic_shared = nullptr;
  std::size_t dynamic_shared_bytes = 0;
  void (*wait_at_barrier)() = nullptr;
  void (*exchange)(HostExchange&) = nullptr;
};

inline thread_local HostItem host_item;

}  // namespace kw::detail
