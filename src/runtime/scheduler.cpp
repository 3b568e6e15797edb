#include "runtime/scheduler.hpp"

#include <pthread.h>

#include <algorithm>
#include <cstdlib>

namespace kw::detail {
namespace {

// A loop that launches faster than the device runs would otherwise fill the memory with its queue.
constexpr providers::Ticket max_queued_launches = 4096;

bool conflict(std::span<const BufferUse> some, std::span<const BufferUse> others) {
  return std::ranges::any_of(some, [&](const BufferUse& one) {
    return std::ranges::any_of(others, [&](const BufferUse& other) {
      return one.buffer == other.buffer && (one.writes || other.writes);
    });
  });
}

}  // namespace

Scheduler& Scheduler::instance() {
  static Scheduler& scheduler = *new Scheduler;
  return scheduler;
}

Scheduler::Scheduler() {
  ::pthread_atfork([] { instance().lock_and_drain(); }, [] { instance().mutex_.unlock(); },
                   [] { instance().resume_in_child(); });
  // In a plug-in this runs when it is unloaded, before its threads' code disappears.
  std::atexit([] { instance().stop(); });
}

DeviceState& Scheduler::adopt(std::unique_ptr<DeviceState> device) {
  const std::lock_guard lock(mutex_);
  return *devices_.emplace_back(std::move(device));
}

// By content, since a plug-in may be loaded at the address of one that is gone.
const Program& Scheduler::embedded_program(std::string_view image) {
  const std::lock_guard lock(mutex_);
  const auto known = std::ranges::find(embedded_programs_, image, &Program::bytes);
  if (known != embedded_programs_.end()) return **known;
  return *embedded_programs_.emplace_back(std::make_shared<Program>(std::string(image)));
}

void Scheduler::submit(Launch& launch) {
  DeviceState& device = launch.device();
  std::unique_lock lock(mutex_);
  if (!claims_.empty()) release(acquire(lock, launch.buffers()));

  // The launch may finish, and let go of its buffers, as soon as it is queued.
  const Fence fence{device.queue.get(), device.last_ticket + 1};
  const auto mark = [&](const Fence& place) {
    for (const BufferUse& use : launch.buffers()) {
      use.buffer->last_use = place;
      if (use.writes) use.buffer->last_write = place;
    }
  };
  mark(fence);
  try {
    device.last_ticket = launch.enqueue(now_++);
  } catch (...) {
    mark({fence.queue, device.last_ticket});
    throw;
  }
  lock.unlock();
  if (fence.ticket > max_queued_launches) fence.queue->wait(fence.ticket - max_queued_launches);
}

void Scheduler::synchronize(DeviceState& device) {
  std::unique_lock lock(mutex_);
  const providers::Ticket last = device.last_ticket;
  lock.unlock();
  if (last != 0) device.queue->wait(last);
  lock.lock();  // So that no fork finds the list of failures locked.
  if (const std::shared_ptr<Failure> failure = device.take_failure()) failure->report(now());
}

void Scheduler::set_print_sink(DeviceState& device, std::shared_ptr<const PrintSink> sink) {
  const std::lock_guard lock(mutex_);
  device.print_sink.swap(sink);
}

void Scheduler::lend(const BufferUse& use, const std::function<void()>& access) {
  BufferState& buffer = *use.buffer;
  std::unique_lock lock(mutex_);
  const auto claim = acquire(lock, {&use, 1});
  const Fence fence = use.writes ? buffer.last_use : buffer.last_write;
  lock.unlock();
  try {
    fence.wait();
    if (use.reads && buffer.failure && !buffer.failure->acknowledged()) buffer.failure->report(now());
    access();
    if (use.writes) buffer.failure.reset();
  } catch (...) {
    lock.lock();
    release(claim);
    throw;
  }
  lock.lock();
  release(claim);
}

Scheduler::ClaimHandle Scheduler::acquire(std::unique_lock<std::mutex>& lock,
                                          std::span<const BufferUse> uses) {
  bool holds_another = false;
  for (const Claim& other : claims_) {
    if (other.thread != std::this_thread::get_id()) continue;
    holds_another = true;
    if (conflict(uses, other.uses)) {
      throw Error("a buffer that is lent in place to a function cannot be used until that function returns");
    }
  }
  const auto claim = claims_.insert(claims_.end(), Claim{uses});
  // First come, first served, so that readers cannot starve a writer. A thread that already holds a claim
  // goes ahead of those in line, since they may be waiting for it.
  claim_released_.wait(lock, [&] {
    bool is_earlier = true;
    for (const Claim& other : claims_) {
      if (&other == &*claim) {
        is_earlier = false;
      } else if ((other.granted || (is_earlier && !holds_another)) && conflict(uses, other.uses)) {
        return false;
      }
    }
    return true;
  });
  claim->granted = true;
  return claim;
}

void Scheduler::release(ClaimHandle claim) {
  claims_.erase(claim);
  claim_released_.notify_all();
}

void Scheduler::lock_and_drain() {
  mutex_.lock();
  for (const auto& device : devices_)
    if (device->queue) device->queue->wait(device->last_ticket);
}

void Scheduler::resume_in_child() {
  // The other threads are gone, but the claims and the condition variable still count them.
  claims_.remove_if([](const Claim& claim) { return claim.thread != std::this_thread::get_id(); });
  std::construct_at(&claim_released_);
  for (const auto& device : devices_)
    if (device->executor) device->executor->after_fork();
  mutex_.unlock();
}

void Scheduler::stop() {
  lock_and_drain();
  for (const auto& device : devices_)
    if (device->executor) device->executor->stop();
  mutex_.unlock();
}

}  // namespace kw::detail
