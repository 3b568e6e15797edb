#include <kernway/kernel/attempt.hpp>
#include <kernway/kernel.hpp>

using kw::detail::attempt;

//--- a position, even in a helper that the kernel may also call itself
inline std::size_t place() {
  return kw::global_id();  // error: a handler sees only its grain and its message, so it cannot use positions
}
KW_KERNEL void k(std::span<int> out) {
  out[place()] = 1;
  attempt([&] { out[place()] = 2; });
}

//--- a barrier
KW_KERNEL void k() {
  attempt([] { kw::barrier(); });  // error: it cannot use barriers
}

//--- shared memory
KW_KERNEL void k(std::span<int> out) {
  attempt([&] {
    KW_SHARED int common;  // error: it cannot use shared memory
    out[0] = common;
  });
}

//--- a subgroup operation
KW_KERNEL void k(std::span<int> out) {
  attempt([&] { out[0] = kw::subgroup_sum(out[1]); });  // error: it cannot use subgroup operations
}
