// Something of each kind that the IR's text has to spell.
#include <cassert>
#include <cmath>
#include <cstdio>

#include <kernway/kernel.hpp>

enum class Side : std::int8_t { left = -1, right = 1 };

struct Settings {
  Side side;
  float weights[12];
};

struct [[gnu::packed]] Packed {
  char tag;
  double value;
};

constexpr int table[] = {-1, '"', '\\', '\n'};

inline float pick(const float& a, const float& b, bool first) { return first ? a : b; }

KW_KERNEL void everything(Settings settings, std::span<const Packed, 4> in, volatile float* out, int n) {
  KW_SHARED int counts[4];
  const std::size_t i = kw::global_id();
  assert(n != 0 && "naïve \"quotes\"");
  float local[4] = {};
  for (int k = 0; k < n; ++k) {
    if (table[k % 4] == settings.weights[k]) continue;
    local[k] = std::fma(local[i], -0.5f, static_cast<float>(in[i].value));
    kw::atomic_add(counts[i / n], 1, kw::MemoryOrder::acq_rel, kw::MemoryScope::group);
    kw::barrier();
  }
  kw::fence();
  std::printf("%zu%% {}\n", i);
  (out + 1)[n * i] = pick(local[0], kw::dynamic_shared<float>()[i], settings.side == Side::left);
}

KW_KERNEL void tally_in_group(std::span<int> counts) {
  kw::atomic_add(counts[kw::global_id() / 256], 1, kw::MemoryOrder::relaxed, kw::MemoryScope::group);
}
