// Stands for <cuda_pipeline.h>, <cuda/pipeline> and <cuda/barrier>, as far as they serve asynchronous copies.
// Each copy is complete when its call returns, so only waits between threads are left.
#pragma once

#include <cassert>
#include <cstddef>
#include <cstdint>

#include <kernway/cuda/atomic_objects.hpp>
#include <kernway/cuda/group_copies.hpp>
#include <kernway/cuda/qualifiers.hpp>
#include <kernway/cuda/thread_groups.hpp>

// NOLINTBEGIN(*-identifier-naming): CUDA's names.

inline void __pipeline_memcpy_async(void* to, const void* from, std::size_t bytes, std::size_t zeros = 0) {
  __builtin_memcpy(to, from, bytes - zeros);
  __builtin_memset(static_cast<char*>(to) + (bytes - zeros), 0, zeros);
}
inline void __pipeline_commit() {}
inline void __pipeline_wait_prior(std::size_t /*stages*/) {}

namespace cuda {

enum class pipeline_role { producer, consumer };

template <std::size_t alignment>
struct aligned_size_t {
  static constexpr std::size_t align = alignment;

  constexpr explicit aligned_size_t(std::size_t bytes) : value(bytes) {}
  constexpr operator std::size_t() const { return value; }

  std::size_t value;
};

template <thread_scope scope>
class barrier {
  static_assert(scope == thread_scope_block, "Kernway has cuda::barrier only for a block");

 public:
  struct arrival_token {};

  friend void init(barrier* /*self*/, [[maybe_unused]] std::ptrdiff_t count) {
    assert(count == cooperative_groups::thread_block::size() && "a cuda::barrier must count the whole block");
  }

  void arrive_and_wait() { kw::barrier(); }
  KW_DETAIL_CUDA_MARK("kernway.refused",
                      "a thread cannot arrive at a cuda::barrier without waiting there; use arrive_and_wait")
  arrival_token arrive(std::ptrdiff_t count = 1);
  void wait(arrival_token&& /*token*/) const {}
};

template <thread_scope scope, std::uint8_t stages>
struct pipeline_shared_state {};

template <thread_scope scope>
class pipeline {
  static_assert(scope >= thread_scope_block, "Kernway has cuda::pipeline only within a block");

 public:
  explicit pipeline(cooperative_groups::thread_group members) : members_(members) {}

  void producer_acquire() {}
  void producer_commit() {}
  void consumer_wait() { meet(); }
  void consumer_release() { meet(); }

 private:
  void meet() {
    if constexpr (scope != thread_scope_thread) members_.sync();
  }

  cooperative_groups::thread_group members_;
};

inline pipeline<thread_scope_thread> make_pipeline() { return pipeline<thread_scope_thread>({0, 1, 0}); }

template <class Group, thread_scope scope, std::uint8_t stages>
pipeline<scope> make_pipeline(const Group& group, pipeline_shared_state<scope, stages>* /*state*/) {
  return pipeline<scope>(group);
}

template <class Group, thread_scope scope, std::uint8_t stages, class Role>
KW_DETAIL_CUDA_MARK(
    "kernway.refused",
    "the threads of a cuda::pipeline cannot be divided into producers and consumers; let each be both")
pipeline<scope> make_pipeline(const Group& group, pipeline_shared_state<scope, stages>* state, Role role);

template <std::uint8_t stages>
void pipeline_consumer_wait_prior(pipeline<thread_scope_thread>& /*own*/) {}

template <class To, class From, class Waiter>
void memcpy_async(To* to, const From* from, std::size_t bytes, Waiter& /*waiter*/) {
  kw::detail::cu::copy_share(to, from, bytes, 0, 1);
}

template <class Group, class To, class From, class Waiter>
void memcpy_async(const Group& group, To* to, const From* from, std::size_t bytes, Waiter& /*waiter*/) {
  kw::detail::cu::copy_share(to, from, bytes, group.thread_rank(), group.size());
}

}  // namespace cuda

// NOLINTEND(*-identifier-naming)
