#include "cluster/client/link.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "bridge/routing/route.hpp"

namespace kw::cluster {

Link::Link(Router& router, std::uint32_t shard, Options options)
    : trouble(std::make_shared<detail::Trouble>(options.stall_timeout)),
      router_(router),
      shard_(shard),
      options_(std::move(options)) {}

Link::~Link() {
  end(std::make_exception_ptr(Error("the kw::Cluster is closed")));
  if (thread_.joinable()) thread_.join();
}

void Link::wait_for(Lock& lock, const std::function<bool()>& is_done) {
  const SteadyTime since = std::chrono::steady_clock::now();
  while (!is_done()) {
    if (end_) std::rethrow_exception(end_);
    trouble->throw_if_overdue(since);
    has_progress_.wait_for(lock, detail::Trouble::poll_interval);
  }
}

void Link::throw_if_ended() {
  if (!has_ended_) return;
  const Lock lock(mutex_);
  std::rethrow_exception(end_);
}

void Link::wait_for_room() {
  if (has_room()) return;
  Lock lock(mutex_);
  wait_for(lock, [&] { return has_room(); });
}

void Link::wait_until_durable(std::uint64_t mark) {
  Lock lock(mutex_);
  wait_for(lock, [&] { return durable_ >= mark; });
}

void Link::add(const Posting& posting) {
  const Lock lock(mutex_);
  if (!thread_.joinable() && !end_) thread_ = platform::Thread([this] { run(); });
  if (!is_open_ || batches_.back()->is_full()) {
    batches_.push_back(std::make_shared<Outgoing>());
    is_open_ = true;
    has_work_.notify_one();
  }
  bytes_ += batches_.back()->add(posting);
  has_added_ = true;
  if (end_) batches_.back()->fail(end_);
}

std::uint64_t Link::hasten() {
  const Lock lock(mutex_);
  // A message can be durable and still wait for its turn, so only a batch that commits shows that it has run.
  if (std::exchange(has_added_, false) && !is_open_) batches_.push_back(std::make_shared<Outgoing>());
  hastened_ = durable_ + batches_.size();
  has_work_.notify_one();
  return hastened_;
}

void Link::end(const std::exception_ptr& error) {
  const Lock lock(mutex_);
  if (!end_) end_ = error;
  has_ended_ = true;
  for (const auto& batch : batches_) batch->fail(end_);
  has_work_.notify_one();
  has_progress_.notify_all();
}

/// For the next batch, or for the question that is sent when there is none.
bool Link::wants_commit() const {
  return (hastened_ > durable_ && durable_ + admitted_ + 1 >= hastened_) ||
         (admitted_ + 1 >= batches_.size() && !has_room());
}

void Link::run() {
  using namespace std::chrono_literals;
  const auto silence = std::make_exception_ptr(
      UnreachableError(fmt::format("shard {} does not answer, or has no room", shard_)));
  std::string last_refusal;
  Lock lock(mutex_);
  while (true) {
    has_work_.wait(lock, [&] { return end_ || !batches_.empty(); });
    // With nothing to send, it asks now and then what has become durable.
    has_work_.wait_for(lock, 100ms, [&] { return end_ || admitted_ < batches_.size() || wants_commit(); });
    if (end_) return;
    try {
      if (!trouble->is_stalled()) trouble->note_obstacle(silence);
      send_next(lock);
      trouble->note_obstacle(nullptr);
      last_refusal.clear();
      continue;
    } catch (const RestartedError&) {
      if (!lock) lock.lock();
      admitted_ = 0;
      continue;
    } catch (const UnreachableError&) {
      trouble->note_obstacle(std::current_exception());
    } catch (...) {
      if (lock) lock.unlock();
      const std::exception_ptr refusal = std::current_exception();
      if (!options_.on_refusal) return end(refusal);
      if (!router_.pause()) return;
      trouble->note_obstacle(refusal);
      if (const std::string words = detail::words_of(refusal); std::exchange(last_refusal, words) != words)
        options_.on_refusal(refusal);
    }
    if (!router_.pause()) return;
    lock.lock();
  }
}

void Link::send_next(Lock& lock) {
  const bool has_next = admitted_ < batches_.size();
  const std::shared_ptr<Outgoing> next = has_next ? batches_[admitted_] : std::make_shared<Outgoing>();
  if (admitted_ + 1 == batches_.size()) is_open_ = false;
  // A receipt tells only of the producers that its batch names, and the first batch must get to hear of its
  // own.
  const std::size_t bytes_before = next->bytes();
  if (next != batches_.front() &&
      static_cast<std::size_t>(next->batch.producers_size()) <= max_batch_names / 2) {
    for (const std::string& producer : batches_.front()->batch.producers()) {
      if (static_cast<std::size_t>(next->batch.producers_size()) < max_batch_names) next->mention(producer);
    }
  }
  if (has_next) bytes_ += next->bytes() - bytes_before;
  wire::Batch& batch = next->batch;
  *batch.mutable_route() = router_.route_to(shard_);
  batch.set_incarnation(admitted_ == 0 ? 0 : incarnation_);
  batch.set_commits(wants_commit());
  batch.set_id(first_id_ + durable_ + admitted_);
  if (options_.count_waiting) batch.set_waiting(options_.count_waiting());

  wire::Receipt receipt;
  lock.unlock();
  router_.call(shard_, [&](wire::Silo::Stub& stub, grpc::ClientContext& context) {
    return stub.Deliver(&context, batch, &receipt);
  });
  lock.lock();
  if (receipt.durable_size() != batch.producers_size())
    throw Error("a silo's receipt does not fit the batch");
  // Before its callers hear of an answer, so that none of them finds the link stalled.
  trouble->note_obstacle(nullptr);
  next->answer(receipt);
  incarnation_ = receipt.incarnation();
  admitted_ += has_next ? 1 : 0;
  note_durable(batch, receipt);
}

void Link::note_durable(const wire::Batch& batch, const wire::Receipt& receipt) {
  bool has_news = false;
  for (int place = 0; place < receipt.durable_size(); ++place)
    has_news |=
        std::exchange(numbers_[batch.producers(place)], receipt.durable(place)) < receipt.durable(place);
  const auto is_durable = [&](const Outgoing& kept) {
    return std::ranges::equal(
        kept.batch.producers(), kept.last_numbers(),
        [&](const std::string& producer, std::uint64_t last) { return numbers_[producer] >= last; });
  };
  for (; admitted_ > 0 && is_durable(*batches_.front()); --admitted_, ++durable_) {
    bytes_ -= batches_.front()->bytes();
    batches_.pop_front();
    has_news = true;
  }
  for (int place = 0; has_news && options_.on_durable && place < receipt.durable_size(); ++place)
    options_.on_durable(batch.producers(place), receipt.durable(place));
  if (batches_.empty()) numbers_.clear();
  has_progress_.notify_all();
}

}  // namespace kw::cluster
