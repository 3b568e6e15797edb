#include "grains/post/inbox.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "grains/spin.hpp"

namespace kw::detail {
namespace {

/// More than this is written before the lock is taken.
constexpr std::size_t few_words = 256;

std::size_t duplicates_in(const Mailing& mailing) {
  if (mailing.producer == nullptr) return 0;
  const std::uint64_t admitted = mailing.producer->admitted;
  return admitted < mailing.number ? 0
                                   : std::min<std::uint64_t>(admitted - mailing.number + 1, mailing.count);
}

void mark_last_number(Parcel& parcel, const Mailing& mailing) {
  const std::uint64_t last = mailing.number + mailing.count - 1;
  if (parcel.marks.empty() || parcel.marks.back().producer != mailing.producer)
    parcel.marks.push_back({mailing.producer, last});
  parcel.marks.back().number = last;
  mailing.producer->admitted = last;
}

/// Only the lock's holder writes, so this need not be one atomic step.
void count_up(std::atomic<std::uint64_t>& counter, std::uint64_t more) {
  counter.store(counter.load(std::memory_order_relaxed) + more, std::memory_order_relaxed);
}

}  // namespace

std::exception_ptr closed_error() { return std::make_exception_ptr(Error("the kw::Silo is closed")); }

std::size_t Inbox::admit(const Mailing& mailing, Admissions& admissions, Sender sender) {
  trouble_.throw_if_forked();
  const std::size_t words = mailing.count * mailing.header.words;
  std::vector<Word> written;
  if (words > few_words) mailing.append_to(written);

  Lock lock(mutex_);
  throw_if_closed(sender != Sender::caller);
  if (!std::exchange(collection_.is_started, true)) announce();
  if (const auto letters = static_cast<std::int64_t>(mailing.count - duplicates_in(mailing));
      letters == 0 || sender == Sender::ring) {
    // These need no room.
  } else if (sender == Sender::subscriber) {
    if (uncollected_ + collected_ + letters - options_.max_queued > options_.max_in_flight)
      reject(letters, admissions);
  } else if (!waiters_.empty() || !has_room(letters)) {
    if (options_.when_full == WhenFull::reject) reject(letters, admissions);
    wait_for_room(lock, letters);
  }

  // Another thread may have sent the same numbers while this one waited.
  const std::size_t duplicates = duplicates_in(mailing);
  const std::size_t letters = mailing.count - duplicates;
  count_up(admissions.duplicates, duplicates);
  if (letters == 0) return 0;

  Parcel& parcel = parcel_for(written.empty() ? words : Parcel::usual_words);
  if (written.empty()) {
    mailing.append_to(parcel.words, duplicates);
  } else {
    parcel.words = std::move(written);
    parcel.next = duplicates * mailing.header.words;
  }
  parcel.letters += static_cast<std::int64_t>(letters);
  if (mailing.promise) parcel.promises.push_back(mailing.promise);
  if (mailing.producer != nullptr) mark_last_number(parcel, mailing);
  uncollected_ += static_cast<std::int64_t>(letters);
  count_up(admissions.admitted, letters);
  announce();
  return letters;
}

Parcel& Inbox::parcel_for(std::size_t words) {
  std::vector<Parcel>& parcels = collection_.parcels;
  if (parcels.empty() || parcels.back().words.size() + words > Parcel::usual_words)
    parcels.push_back({.is_from_callers = true});
  return parcels.back();
}

void Inbox::throw_if_closed(bool is_from_subscriber) const {
  if (shut_reason_) std::rethrow_exception(shut_reason_);
  if (collection_.is_closing && !is_from_subscriber) std::rethrow_exception(closed_error());
}

bool Inbox::has_room(std::int64_t letters) const {
  return !holds_back_ && uncollected_ + collected_ + letters <= options_.max_queued;
}

void Inbox::wait_for_room(Lock& lock, std::int64_t letters) {
  const SteadyTime since = std::chrono::steady_clock::now();
  const auto place = waiters_.emplace(waiters_.end());
  const auto leave = [&] {
    waiters_.erase(place);
    if (!waiters_.empty()) waiters_.front().notify_one();
  };
  try {
    while (place != waiters_.begin() || !has_room(letters)) {
      place->wait_for(lock, Trouble::poll_interval);
      throw_if_closed(false);
      trouble_.throw_if_overdue(since);
    }
  } catch (...) {
    leave();
    throw;
  }
  leave();
}

void Inbox::reject(std::int64_t letters, Admissions& admissions) const {
  count_up(admissions.rejected, static_cast<std::uint64_t>(letters));
  if (holds_back_) {
    throw QueueFullError(fmt::format(
        "the silo takes no messages until fewer of its handlers' messages, events and replies wait; "
        "max_in_flight is {}",
        options_.max_in_flight));
  }
  throw QueueFullError(
      fmt::format("the silo has no room for {} more message{}: {} wait, and max_queued is {}", letters,
                  letters == 1 ? "" : "s", uncollected_ + collected_, options_.max_queued));
}

void Inbox::submit(Request request) {
  trouble_.throw_if_forked();
  const Lock lock(mutex_);
  throw_if_closed(true);
  collection_.is_started |= request.after != Request::After::nothing;
  collection_.requests.push_back(std::move(request));
  announce();
}

void Inbox::start() {
  trouble_.throw_if_forked();
  const Lock lock(mutex_);
  throw_if_closed(false);
  collection_.is_started = true;
  announce();
}

void Inbox::begin_closing() {
  const Lock lock(mutex_);
  collection_.is_closing = true;
  announce();
}

void Inbox::wake() {
  const Lock lock(mutex_);
  announce();
}

bool Inbox::holds_back() {
  const Lock lock(mutex_);
  return holds_back_;
}

std::exception_ptr Inbox::shut_reason() {
  const Lock lock(mutex_);
  return shut_reason_;
}

void Inbox::announce() {
  if (has_news_.load(std::memory_order_relaxed)) return;
  has_news_.store(true, std::memory_order_relaxed);
  if (is_sleeping_) news_.notify_one();
}

void Inbox::collect(SteadyTime deadline, Collection& collection) {
  const auto has_news = [&] { return has_news_.load(std::memory_order_relaxed); };
  const bool must_sleep = deadline != SteadyTime() && !spin_until(has_news);
  Lock lock(mutex_);
  if (must_sleep) {
    is_sleeping_ = true;
    news_.wait_until(lock, deadline, has_news);
    is_sleeping_ = false;
  }
  has_news_.store(false, std::memory_order_relaxed);
  collection.parcels.swap(collection_.parcels);
  collection.requests.swap(collection_.requests);
  collection.is_started = collection_.is_started;
  collection.is_closing = collection_.is_closing;
  collected_ += std::exchange(uncollected_, 0);
}

void Inbox::report(std::int64_t waiting, bool holds_back) {
  const Lock lock(mutex_);
  collected_ = waiting;
  holds_back_ = holds_back;
  if (!waiters_.empty()) waiters_.front().notify_one();
}

void Inbox::shut(std::exception_ptr reason) {
  const Lock lock(mutex_);
  shut_reason_ = std::move(reason);
}

}  // namespace kw::detail
