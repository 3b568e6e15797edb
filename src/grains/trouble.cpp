#include "grains/trouble.hpp"

#include <algorithm>
#include <thread>
#include <utility>

#include <kernway/base/error.hpp>

namespace kw::detail {
namespace {

thread_local int impatience_of_thread = 0;
thread_local const WaitCheck* check_of_thread = nullptr;

}  // namespace

Impatience::Impatience() { ++impatience_of_thread; }
Impatience::~Impatience() { --impatience_of_thread; }

WaitCheck::WaitCheck(std::function<void()> check)
    : check_(std::move(check)), outer_(std::exchange(check_of_thread, this)) {}
WaitCheck::~WaitCheck() { check_of_thread = outer_; }

void WaitCheck::run() {
  if (check_of_thread != nullptr) check_of_thread->check_();
}

SteadyTime time_after(SteadyTime start, std::chrono::nanoseconds delay) {
  return delay >= SteadyTime::max() - start ? SteadyTime::max() : start + delay;
}

void Trouble::begin(std::exception_ptr error) {
  const std::lock_guard lock(mutex_);
  if (!error_) since_ = std::chrono::steady_clock::now();
  error_ = std::move(error);
  is_stalled_ = true;
}

void Trouble::end() {
  if (!is_stalled()) return;
  const std::lock_guard lock(mutex_);
  error_ = obstacle_;
  is_stalled_ = obstacle_ != nullptr;
}

void Trouble::note_obstacle(const std::exception_ptr& error) {
  obstacle_ = error;
  error ? begin(error) : end();
}

void Trouble::stall(const std::exception_ptr& error) {
  using namespace std::chrono_literals;
  throw_if_abandoned();
  begin(error);
  std::unique_lock lock(mutex_);
  const SteadyTime now = std::chrono::steady_clock::now();
  if (closing_since_ && now - std::max(*closing_since_, since_) >= stall_timeout_) throw Abandoned{error};
  const auto pause = std::clamp<std::chrono::nanoseconds>((now - since_) / 4, 1ms, 250ms);
  lock.unlock();
  std::this_thread::sleep_for(pause);
}

void Trouble::note_closing() {
  const std::lock_guard lock(mutex_);
  if (!closing_since_) closing_since_ = std::chrono::steady_clock::now();
}

bool Trouble::is_closing() const {
  const std::lock_guard lock(mutex_);
  return closing_since_.has_value();
}

void Trouble::throw_if_abandoned() const {
  if (is_abandoned_) throw Abandoned{std::make_exception_ptr(Error("the kw::Silo was abandoned"))};
}

void Trouble::throw_if_overdue(SteadyTime since) const {
  if (impatience_of_thread > 0) throw Impatience::GivenUp{};
  WaitCheck::run();
  if (!is_stalled()) return;
  const std::lock_guard lock(mutex_);
  if (error_ && std::chrono::steady_clock::now() - std::max(since, since_) >= stall_timeout_)
    std::rethrow_exception(error_);
}

void Trouble::throw_if_forked() const {
  if (is_forked())
    throw Error("this kw::Silo belongs to the process that forked this one; make a new silo here");
}

}  // namespace kw::detail
