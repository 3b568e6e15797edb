#include "grains/ring/overseer.hpp"

#include <algorithm>
#include <utility>

#include "providers/cpu/host.hpp"

namespace kw::detail {

Overseer::Overseer(std::optional<std::chrono::nanoseconds> timeout) {
  if (timeout) thread_ = providers::cpu::start_worker_thread([this, limit = *timeout] { run(limit); });
}

Overseer::~Overseer() {
  {
    const std::lock_guard lock(mutex_);
    is_ending_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void Overseer::watch(const Residence* residence) {
  note_life();
  const std::lock_guard lock(mutex_);
  residence_ = residence;
  changed_.notify_one();
}

void Overseer::run(std::chrono::nanoseconds timeout) {
  // Counting looks, and not the time, spares a loop that stood still along with the whole process.
  constexpr int looks_in_a_timeout = 4;
  const auto pause =
      std::max<std::chrono::nanoseconds>(timeout / looks_in_a_timeout, std::chrono::milliseconds(1));
  std::unique_lock lock(mutex_);
  for (int looks_in_vain = 0; !is_ending_;) {
    changed_.wait(lock, [&] { return residence_ != nullptr || is_ending_; });
    const std::uint64_t before = signs_of_life_;
    const bool had_begun = residence_ != nullptr && residence_->has_begun();
    if (changed_.wait_for(lock, pause, [&] { return is_ending_; })) return;
    looks_in_vain = had_begun && residence_ != nullptr && signs_of_life_ == before ? looks_in_vain + 1 : 0;
    if (looks_in_vain == looks_in_a_timeout) residence_->stop_by_force();
  }
}

}  // namespace kw::detail
