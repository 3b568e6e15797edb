#include "grains/courier.hpp"

#include <map>

#include "grains/population.hpp"
#include "platform/thread.hpp"

namespace kw::detail {
namespace {

thread_local const Courier* courier_of_thread = nullptr;

void release_each(std::vector<std::shared_ptr<Promise>>& promises) {
  for (const std::shared_ptr<Promise>& promise : promises) promise->release();
  promises.clear();
}

}  // namespace

bool Courier::is_this_thread() const { return courier_of_thread == this; }

void Courier::deliver(Outputs& outputs) {
  release_each(outputs.replies);
  if (outputs.events.empty() && outputs.failures.empty() && waiting_ == 0) release_each(outputs.flushes);
  if (outputs.size() == 0) return;
  const std::lock_guard lock(mutex_);
  if (!thread_.joinable()) thread_ = platform::Thread([this] { run(); });
  waiting_ += outputs.size();
  queue_.push_back(std::exchange(outputs, {}));
  changed_.notify_one();
}

void Courier::stop() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
    changed_.notify_one();
  }
  if (thread_.joinable()) thread_.join();
}

void Courier::run() {
  courier_of_thread = this;
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return is_stopping_ || !queue_.empty(); });
    if (queue_.empty()) return;
    Outputs outputs = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();

    const std::int64_t size = outputs.size();
    call_subscribers(outputs);
    for (const GrainFailure& failure : outputs.failures) failures_.report(failure);
    waiting_ -= size;
    release_each(outputs.flushes);
    delivered_();
  }
}

void Courier::call_subscribers(const Outputs& outputs) {
  std::map<const Population*, Subscribers::List> lists;
  std::span<const Word> words = outputs.event_words;
  for (const Outputs::Event& event : outputs.events) {
    const Schema& schema = event.source->schema;
    const std::span key = words.first(schema.key.words);
    const std::span value = words.subspan(key.size(), event.words - key.size());
    words = words.subspan(event.words);
    const auto [list, is_new] = lists.try_emplace(event.source);
    if (is_new) list->second = event.source->subscribers.list();
    call_each(list->second, schema, event.kind, key, value, event.stamp, failures_);
  }
}

}  // namespace kw::detail
