#include "measure.hpp"

#include <algorithm>
#include <ctime>
#include <stdexcept>
#include <thread>

namespace bench {
namespace {

/// Thread pools spin for a while after their work, which would take cores from the next contender.
void wait_until_threads_sleep() {
  // Longer than a scheduler tick, since other threads' time may be counted only then.
  constexpr std::chrono::milliseconds interval(12);
  constexpr std::clock_t idle_cpu_time = CLOCKS_PER_SEC / 1000;
  for (int attempt = 0; attempt < 200; ++attempt) {
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(interval);
    if (std::clock() - before < idle_cpu_time) return;
  }
  throw std::runtime_error("idle threads keep spinning; unset OMP_WAIT_POLICY and GOMP_SPINCOUNT");
}

Milliseconds time_one_turn(const Contender& contender) {
  wait_until_threads_sleep();
  contender.prepare();
  contender.run();  // Wakes its threads and fills the caches.
  contender.prepare();
  const auto start = std::chrono::steady_clock::now();
  contender.run();
  return std::chrono::steady_clock::now() - start;
}

}  // namespace

std::vector<Milliseconds> median_times(std::span<const Contender> contenders, unsigned rounds) {
  std::vector<std::vector<Milliseconds>> times(contenders.size());
  for (unsigned round = 0; round < rounds; ++round) {
    for (std::size_t turn = 0; turn < contenders.size(); ++turn) {
      const std::size_t index = (round + turn) % contenders.size();
      times[index].push_back(time_one_turn(contenders[index]));
    }
  }
  std::vector<Milliseconds> medians;
  for (std::vector<Milliseconds>& samples : times) {
    std::ranges::sort(samples);
    medians.push_back((samples[rounds / 2] + samples[(rounds - 1) / 2]) / 2);
  }
  return medians;
}

}  // namespace bench
