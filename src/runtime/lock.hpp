// One mutex guards the runtime's bookkeeping. It is never held across a call of a provider or of the user's
// code, nor while a buffer is destroyed, and no observer takes it. A function with a Lock parameter gets it
// held and returns with it held, but may let go of it in between.
#pragma once

#include <mutex>

namespace kw::detail {

using Lock = std::unique_lock<std::mutex>;

[[nodiscard]] Lock lock_runtime();

class Unlocked {
 public:
  explicit Unlocked(Lock& lock) : lock_(lock) { lock.unlock(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() { lock_.lock(); }

 private:
  Lock& lock_;
};

}  // namespace kw::detail
