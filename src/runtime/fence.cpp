#include "runtime/fence.hpp"

#include <algorithm>

#include "runtime/queue_state.hpp"

namespace kw::detail {

bool Fence::passed() const { return queue == nullptr || queue->retired() >= ticket; }

void Fence::wait() const {
  if (!passed()) queue->wait(ticket);
}

void Fences::add(const Fence& fence) {
  if (fence.passed()) return;
  const auto place = std::ranges::lower_bound(fences_, fence.queue, {}, &Fence::queue);
  if (place != fences_.end() && place->queue == fence.queue) {
    place->ticket = std::max(place->ticket, fence.ticket);
  } else {
    fences_.insert(place, fence);
  }
}

void Fences::add(const Fences& fences) {
  for (const Fence& fence : fences) add(fence);
}

void Fences::drop_passed() {
  std::erase_if(fences_, [](const Fence& fence) { return fence.passed(); });
}

bool Fences::covers(const Fence& fence) const {
  const auto place = std::ranges::lower_bound(fences_, fence.queue, {}, &Fence::queue);
  return place != fences_.end() && place->queue == fence.queue && place->ticket >= fence.ticket;
}

bool Fences::passed() const { return std::ranges::all_of(fences_, &Fence::passed); }

void Fences::wait() const {
  for (const Fence& fence : fences_) fence.wait();
}

}  // namespace kw::detail
