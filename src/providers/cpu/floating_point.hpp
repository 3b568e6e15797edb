#pragma once

#include <cfenv>
#include <optional>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace kw::providers::cpu {

/// Gives this thread the default floating-point environment for a while. A waiting caller may flush
/// denormals, round another way or trap, and workers inherit all that from their creator.
class DefaultFloatingPoint {
 public:
  DefaultFloatingPoint() {
#if defined(__x86_64__)
    // Exchanging the whole environment costs 100 ns here, and nearly always it is the default already.
    constexpr unsigned raised_flags = 0x3F;
    constexpr unsigned default_controls = 0x1F80;
    if ((sse_state_ & ~raised_flags) == default_controls && std::fegetround() == FE_TONEAREST) return;
#endif
    std::fegetenv(&previous_.emplace());
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatingPoint(const DefaultFloatingPoint&) = delete;
  DefaultFloatingPoint& operator=(const DefaultFloatingPoint&) = delete;
  ~DefaultFloatingPoint() {
    if (previous_) std::fesetenv(&*previous_);
#if defined(__x86_64__)
    if (_mm_getcsr() != sse_state_) _mm_setcsr(sse_state_);
#endif
  }

 private:
#if defined(__x86_64__)
  const unsigned sse_state_ = _mm_getcsr();
#endif
  std::optional<std::fenv_t> previous_;
};

}  // namespace kw::providers::cpu
