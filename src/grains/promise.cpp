#include "grains/promise.hpp"

#include <algorithm>

#include <kernway/grains/answer.hpp>

#include "grains/spin.hpp"

namespace kw::detail {

void Promise::release() {
  {
    const std::lock_guard lock(mutex_);
    is_ready_.store(true, std::memory_order_release);
  }
  released_.notify_all();
}

bool Promise::poll() const {
  if (is_ready()) return true;
  trouble_->throw_if_forked();
  const std::shared_ptr<Collector> collector = collector_.lock();
  if (!collector) return spin_until([&] { return is_ready(); });
  collector->collect_until_ready(*this);
  return is_ready();
}

bool Promise::wait_until(SteadyTime deadline) const { return poll() || sleep_until(deadline); }

bool Promise::sleep_until(SteadyTime deadline) const {
  std::unique_lock lock(mutex_);
  return released_.wait_until(lock, deadline, [&] { return is_ready(); });
}

std::span<const std::byte> Promise::get() const {
  if (!poll()) {
    const SteadyTime since = std::chrono::steady_clock::now();
    for (SteadyTime now = since; !sleep_until(now + Trouble::poll_interval);
         now = std::chrono::steady_clock::now())
      trouble_->throw_if_overdue(since);
  }
  if (error_) std::rethrow_exception(error_);
  return value_;
}

bool UntypedAnswer::ready() const { return promise_->is_ready(); }

bool UntypedAnswer::wait_for(std::chrono::duration<double> timeout) const {
  if (ready() || !(timeout.count() > 0)) return ready();
  const std::chrono::duration<double> bounded =
      std::min<std::chrono::duration<double>>(timeout, std::chrono::years(100));
  return promise_->wait_until(std::chrono::steady_clock::now() +
                              std::chrono::ceil<std::chrono::nanoseconds>(bounded));
}

std::span<const std::byte> UntypedAnswer::bytes() const { return promise_->get(); }

}  // namespace kw::detail
