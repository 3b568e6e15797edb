// Stands for <cuda/atomic> and <cuda/std/atomic>. Every order but relaxed is taken as the strongest.
#pragma once

#include <type_traits>

#include <kernway/cuda/directed_rounding.hpp>
#include <kernway/cuda/standard_library.hpp>
#include <kernway/kernel/atomic.hpp>

// NOLINTBEGIN(*-identifier-naming): CUDA's names.

namespace cuda {

enum thread_scope { thread_scope_system, thread_scope_device, thread_scope_block, thread_scope_thread };

enum memory_order {
  memory_order_relaxed,
  memory_order_consume,
  memory_order_acquire,
  memory_order_release,
  memory_order_acq_rel,
  memory_order_seq_cst
};

inline void atomic_thread_fence(memory_order order, thread_scope scope = thread_scope_system) {
  if (order == memory_order_relaxed) return;
  if (scope == thread_scope_system) kw::fence(kw::MemoryOrder::seq_cst, kw::MemoryScope::system);
  if (scope == thread_scope_device) kw::fence(kw::MemoryOrder::seq_cst, kw::MemoryScope::device);
  if (scope == thread_scope_block) kw::fence(kw::MemoryOrder::seq_cst, kw::MemoryScope::group);
}

}  // namespace cuda

namespace kw::detail::cu {

// An order must be a constant where the operation is named.
#define KW_CUDA_ORDERED(operation, ...)                                                      \
  (order == cuda::memory_order_relaxed ? operation(__VA_ARGS__, MemoryOrder::relaxed, reach) \
                                       : operation(__VA_ARGS__, MemoryOrder::seq_cst, reach))

#define KW_CUDA_FETCH(name)                                 \
  T fetch_##name(T value, Order order = strongest) const {  \
    return KW_CUDA_ORDERED(atomic_##name, target(), value); \
  }

#define KW_CUDA_ASSIGNMENT(name, sign) \
  KW_CUDA_FETCH(name)                  \
  T operator sign##=(T value) const { return fetch_##name(value) sign value; }

/// What cuda::atomic and cuda::atomic_ref share. `Target` is T or a reference to one.
template <AtomicValue T, cuda::thread_scope scope, class Target>
class AtomicObject {
  using Order = cuda::memory_order;
  static constexpr Order strongest = cuda::memory_order_seq_cst;
  static constexpr MemoryScope reach = scope == cuda::thread_scope_system   ? MemoryScope::system
                                       : scope == cuda::thread_scope_device ? MemoryScope::device
                                                                            : MemoryScope::group;

 public:
  using value_type = T;

  AtomicObject() = default;
  constexpr AtomicObject(Target target) : target_(target) {}

  T load(Order order = strongest) const { return KW_CUDA_ORDERED(atomic_load, target()); }
  void store(T value, Order order = strongest) const { KW_CUDA_ORDERED(atomic_store, target(), value); }
  T exchange(T value, Order order = strongest) const {
    return KW_CUDA_ORDERED(atomic_exchange, target(), value);
  }

  bool compare_exchange_strong(T& expected, T desired, Order on_success = strongest,
                               Order on_failure = cuda::memory_order_relaxed) const {
    const Order order = on_success == cuda::memory_order_relaxed ? on_failure : on_success;
    const T wanted = expected;
    const T found = KW_CUDA_ORDERED(atomic_compare_exchange, target(), wanted, desired);
    const bool is_equal = have_same_bits(found, wanted);
    if (!is_equal) expected = found;
    return is_equal;
  }
  template <class... Orders>
  bool compare_exchange_weak(T& expected, T desired, Orders... orders) const {
    return compare_exchange_strong(expected, desired, orders...);
  }

  KW_CUDA_FETCH(min)
  KW_CUDA_FETCH(max)
  KW_CUDA_ASSIGNMENT(add, +)
  KW_CUDA_ASSIGNMENT(sub, -)
  KW_CUDA_ASSIGNMENT(and, &)
  KW_CUDA_ASSIGNMENT(or, |)
  KW_CUDA_ASSIGNMENT(xor, ^)

  T operator++() const { return *this += 1; }
  T operator--() const { return *this -= 1; }
  T operator++(int) const { return fetch_add(1); }
  T operator--(int) const { return fetch_sub(1); }
  operator T() const { return load(); }

 private:
  static bool have_same_bits(T a, T b) {
    if constexpr (std::is_floating_point_v<T>) return bits_of(a) == bits_of(b);
    return a == b;
  }

  T& target() const { return const_cast<T&>(target_); }

  Target target_;
};

#undef KW_CUDA_ORDERED
#undef KW_CUDA_FETCH
#undef KW_CUDA_ASSIGNMENT

}  // namespace kw::detail::cu

namespace cuda {

template <class T, thread_scope scope = thread_scope_system>
struct atomic : kw::detail::cu::AtomicObject<T, scope, T> {
  using atomic::AtomicObject::AtomicObject;

  T operator=(T value) {  // NOLINT(*-assign*): it gives the value, as std::atomic does.
    this->store(value);
    return value;
  }
};

template <class T, thread_scope scope = thread_scope_system>
struct atomic_ref : kw::detail::cu::AtomicObject<T, scope, T&> {
  explicit atomic_ref(T& target) : atomic_ref::AtomicObject(target) {}

  T operator=(T value) const {  // NOLINT(*-assign*): it gives the value, as std::atomic does.
    this->store(value);
    return value;
  }
};

namespace std {
using cuda::atomic, cuda::atomic_ref, cuda::atomic_thread_fence;
using cuda::memory_order, cuda::memory_order_relaxed, cuda::memory_order_consume, cuda::memory_order_acquire,
    cuda::memory_order_release, cuda::memory_order_acq_rel, cuda::memory_order_seq_cst;
}  // namespace std

}  // namespace cuda

// NOLINTEND(*-identifier-naming)
