#include "cluster/client/listener.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "bridge/routing/route.hpp"
#include "grains/store/journal_records.hpp"

namespace kw::cluster {
namespace {

thread_local const Audience* audience_of_thread = nullptr;

}  // namespace

bool Audience::is_this_thread() const { return audience_of_thread == this; }

std::uint64_t Audience::tell(const KnownType& type, const detail::Subscribers& subscribers,
                             const std::string& records) {
  std::vector<Word> words(detail::words_for(records.size()));
  std::ranges::copy(bytes_of_text(records), std::as_writable_bytes(std::span(words)).begin());
  std::vector<detail::JournalRecord> events;
  const auto fits = [&](const detail::JournalRecord& event) {
    return !event.key.empty() && event.kind < type.events.size() &&
           event.value.size() == detail::words_for(type.events[event.kind].size);
  };
  if (!detail::for_each_record(words, type.schema.key.words,
                               [&](const auto& event) { events.push_back(event); }) ||
      !std::ranges::all_of(events, fits)) {
    throw Error("a silo's events do not fit their type");
  }

  const std::lock_guard lock(mutex_);
  audience_of_thread = this;
  const detail::Subscribers::List list = subscribers.list();
  for (const detail::JournalRecord& event : events)
    detail::call_each(list, type.schema, event.kind, event.key, event.value, event.stamp, on_failure_);
  return events.size();
}

void Audience::report(const KnownType& type, const std::exception_ptr& error) {
  const std::lock_guard lock(mutex_);
  audience_of_thread = this;
  on_failure_.report({type.schema.name, "", error, detail::words_of(error)});
}

Listener::Listener(Router& router, Audience& audience, const KnownType& type,
                   const detail::Subscribers& subscribers, std::span<const wire::TypeStatus> statuses)
    : router_(router),
      audience_(audience),
      type_(type),
      subscribers_(subscribers),
      streams_(statuses.size()) {
  for (std::size_t shard = 0; shard < streams_.size(); ++shard) {
    streams_[shard].history = statuses[shard].history();
    streams_[shard].heard = statuses[shard].last_event();
  }
}

void Listener::start() {
  for (std::uint32_t shard = 0; shard < streams_.size(); ++shard) {
    if (!streams_[shard].thread.joinable())
      streams_[shard].thread = platform::Thread([this, shard] { follow(shard); });
  }
}

void Listener::join() {
  for (Stream& stream : streams_) {
    if (stream.thread.joinable()) stream.thread.join();
  }
}

void Listener::follow(std::uint32_t shard) {
  Stream& stream = streams_[shard];
  std::exception_ptr end;
  do {
    try {
      router_.call(shard, [&](auto& stub, auto& context) { return listen(shard, stub, context); });
    } catch (const UnreachableError&) {
      const std::lock_guard lock(mutex_);
      stream.error = std::current_exception();
    } catch (...) {
      end = std::current_exception();
    }
  } while (!end && router_.pause());
  if (end && router_.pause()) audience_.report(type_, end);
  const std::lock_guard lock(mutex_);
  stream.error = end ? end : std::make_exception_ptr(Error("the kw::Cluster is closed"));
  stream.has_ended = true;
  changed_.notify_all();
}

grpc::Status Listener::listen(std::uint32_t shard, wire::Silo::Stub& stub, grpc::ClientContext& context) {
  Stream& stream = streams_[shard];
  wire::Subscription subscription;
  *subscription.mutable_route() = router_.route_to(shard);
  *subscription.mutable_type() = type_.name_on_wire;
  subscription.set_after(stream.heard);
  subscription.set_history(stream.history);
  {
    const std::lock_guard lock(mutex_);
    ++stream.attempts;
  }
  const auto reader = stub.Listen(&context, subscription);
  for (wire::Events events; reader->Read(&events);) {
    if (stream.greeted != stream.attempts) {
      const std::lock_guard lock(mutex_);
      stream.greeted = stream.attempts;
      if (std::exchange(stream.history, events.history()) != events.history()) stream.heard = 0;
    }
    if (events.first() > stream.heard + 1) {
      audience_.report(type_, std::make_exception_ptr(Error(fmt::format(
                                  "shard {} dropped {} events before this subscriber read them; raise its "
                                  "event_retention, or make the subscriber faster",
                                  shard, events.first() - stream.heard - 1))));
    }
    const std::uint64_t count = audience_.tell(type_, subscribers_, events.records());
    const std::lock_guard lock(mutex_);
    stream.heard = events.first() + count - 1;
    stream.error = nullptr;
    changed_.notify_all();
  }
  return reader->Finish();
}

void Listener::wait_until_heard(std::uint32_t shard, const wire::TypeStatus& status,
                                std::chrono::nanoseconds patience) {
  const Stream& stream = streams_[shard];
  std::unique_lock lock(mutex_);
  SteadyTime since = std::chrono::steady_clock::now();
  // Another history is an earlier one, unless an attempt that began after the status has found it.
  for (const std::uint64_t before = stream.attempts;
       stream.history == status.history() ? stream.heard < status.last_event() : stream.greeted <= before;) {
    const SteadyTime now = std::chrono::steady_clock::now();
    if (!stream.error) since = now;
    if (stream.has_ended || (stream.error && now - since >= patience)) std::rethrow_exception(stream.error);
    changed_.wait_for(lock, detail::Trouble::poll_interval);
  }
}

}  // namespace kw::cluster
