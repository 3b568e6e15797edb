#include "cluster/client/client.hpp"

#include <algorithm>
#include <array>
#include <future>
#include <utility>

#include <fmt/format.h>
#include <grpc/grpc.h>

#include "grains/admission.hpp"
#include "grains/membership.hpp"
#include "runtime/access.hpp"

namespace kw::cluster {
namespace {

/// Waits for all before it throws the first error, since they use the caller's variables.
void for_each_shard(std::uint32_t shards, const std::function<void(std::uint32_t)>& work) {
  constexpr std::uint32_t most_threads = 64;
  std::atomic<std::uint32_t> next = 0;
  std::vector<std::future<void>> threads;
  threads.reserve(most_threads);
  for (std::uint32_t thread = 0; thread < std::min(shards, most_threads); ++thread) {
    threads.push_back(std::async(std::launch::async, [&] {
      for (std::uint32_t shard = next++; shard < shards; shard = next++) work(shard);
    }));
  }
  for (std::future<void>& thread : threads) thread.get();
}

/// In the child of a fork, gRPC's calls would wait for ever for threads that are not there.
ClusterOptions unless_forked(const ClusterOptions& options) {
  static std::atomic<unsigned> forks_at_last_use = detail::forks_so_far();
  if (forks_at_last_use != detail::forks_so_far() && ::grpc_is_initialized() != 0) {
    throw Error(
        "this process was forked from one that used a kw::Cluster, so it cannot make one; start it with "
        "exec, or in Python with the spawn method");
  }
  forks_at_last_use = detail::forks_so_far();
  return options;
}

}  // namespace

Client::Client(const ClusterOptions& options)
    : options(unless_forked(options)),
      router(options, 0, options.database.empty() ? nullptr : open_directory(options.database, options.name)),
      audience_(options.on_failure),
      own_producer_(fmt::format("kernway.client/{:016x}{:016x}", random_id(), random_id())),
      own_numbers_(router.shards()) {
  const std::size_t max_bytes = (static_cast<std::size_t>(options.max_queued_mb) << 20U) / router.shards();
  for (std::uint32_t shard = 0; shard < router.shards(); ++shard)
    links_.push_back(std::make_unique<Link>(router, shard, Link::Options{max_bytes, options.stall_timeout}));
  spread_.rows.resize(router.shards());
  greet_any_shard({});
}

Client::~Client() { abandon(); }

void Client::throw_if_unusable() const {
  if (is_forked()) throw Error("this kw::Cluster belongs to the process that forked this one");
  if (is_closed_) throw Error("the kw::Cluster is closed");
}

void Client::refuse_subscriber(std::string_view call) const {
  if (audience_.is_this_thread())
    throw Error(fmt::format("a subscriber cannot {} its own cluster, which would wait for it", call));
}

wire::Query Client::query_for(std::uint32_t shard, std::span<const KnownType* const> types) const {
  wire::Query query;
  *query.mutable_route() = router.route_to(shard);
  for (const KnownType* type : types) *query.add_types() = type->name_on_wire;
  return query;
}

void Client::greet_any_shard(std::span<const KnownType* const> types) {
  router.insist_on_any([&](std::uint32_t shard) {
    return [query = query_for(shard, types)](auto& stub, auto& context) {
      wire::Description description;
      return stub.Describe(&context, query, &description);
    };
  });
}

Client::Type& Client::add_type(const Kernel& take_turns) {
  throw_if_unusable();
  std::list<Type> added;
  const KnownType& known = added.emplace_back(take_turns).known;
  greet_any_shard(std::array{&known});
  const std::lock_guard lock(listing_);
  for (Type& type : types_) {
    if (type.known.schema.name == known.schema.name &&
        type.known.name_on_wire.fingerprint() == known.name_on_wire.fingerprint()) {
      return type;
    }
  }
  types_.splice(types_.end(), added);
  return types_.back();
}

detail::ProducerState& Client::producer(const std::string& name) {
  throw_if_unusable();
  {
    const std::lock_guard lock(posting_);
    if (const auto known = producers_.find(name); known != producers_.end()) return known->second;
  }
  std::vector<std::uint64_t> durable(router.shards());
  for_each_shard(router.shards(), [&](std::uint32_t shard) {
    wire::Batch question;
    *question.mutable_route() = router.route_to(shard);
    question.add_producers(name);
    wire::Receipt receipt;
    router.insist(shard,
                  [&](auto& stub, auto& context) { return stub.Deliver(&context, question, &receipt); });
    durable[shard] = receipt.durable().empty() ? 0 : receipt.durable(0);
  });
  const std::lock_guard lock(posting_);
  return producers_.try_emplace(name, this, name, std::ranges::min(durable)).first->second;
}

void Client::spread(const KnownType& type, const std::byte* keys, std::size_t count) {
  for (const std::uint32_t shard : spread_.shards) spread_.rows[shard].clear();
  spread_.shards.clear();
  const auto add = [&](std::uint32_t shard, std::uint32_t row) {
    std::vector<std::uint32_t>& rows = spread_.rows[shard];
    if (rows.empty()) spread_.shards.push_back(shard);
    rows.push_back(row);
  };
  const std::uint32_t shards = router.shards();
  for (std::uint32_t shard = 0; keys == nullptr && shard < shards; ++shard) add(shard, 0);
  for (std::uint32_t row = 0; keys != nullptr && row < count; ++row)
    add(detail::shard_of(type.schema.key, keys + row * type.key_bytes(), shards), row);
}

std::shared_ptr<detail::Promise> Client::post(wire::Column::Mode mode, const KnownType& type,
                                              std::uint32_t kind, const Bytes* keys, Bytes messages,
                                              const SequenceNumber& first) {
  const std::size_t count = detail::count_rows(type.schema, kind, keys, messages, first, this);
  const auto& [producer, first_number] = detail::Access::state(first);
  const std::size_t message_bytes = type.schema.messages[kind].size;
  const std::size_t most_rows = usual_batch_bytes / 2 / (type.key_bytes() + message_bytes + sizeof(Word));
  // A column that can be refused goes in whole.
  const bool rejects = options.when_full == WhenFull::reject;
  Posting posting{.mode = mode,
                  .type = &type,
                  .kind = kind,
                  .producer = producer ? &producer->name : &own_producer_,
                  .numbers_by_row = producer != nullptr};

  throw_if_unusable();
  std::unique_lock lock(posting_);
  const auto lacks_room = [](const auto& link) { return !link->has_room(); };
  if (rejects && count > 1 && std::ranges::any_of(links_, lacks_room)) {
    for (const auto& link : links_) link->throw_if_ended();
    throw QueueFullError(
        fmt::format("a shard's part of max_queued_mb, which is {}, is full", options.max_queued_mb));
  }
  for (std::size_t done = 0; done < count;) {
    throw_if_unusable();
    if (producer && producer->admitted >= first_number + done) {
      done = std::min<std::uint64_t>(producer->admitted - first_number, count - 1) + 1;
      continue;
    }
    const std::size_t rows = std::min(count - done, most_rows);
    posting.keys = keys != nullptr ? keys->data() + done * type.key_bytes() : nullptr;
    posting.messages = messages.data() + done * message_bytes;
    spread(type, posting.keys, rows);
    for (const std::uint32_t shard : spread_.shards) links_[shard]->throw_if_ended();
    const auto full =
        std::ranges::find_if(spread_.shards, [&](auto shard) { return lacks_room(links_[shard]); });
    if (full != spread_.shards.end() && rejects && count == 1)
      throw QueueFullError(fmt::format("shard {}'s part of max_queued_mb, which is {}, is full", *full,
                                       options.max_queued_mb));
    if (full != spread_.shards.end() && !rejects) {
      Link& link = *links_[*full];
      lock.unlock();
      link.wait_for_room();
      lock.lock();
      continue;
    }
    for (const std::uint32_t shard : spread_.shards) {
      posting.rows = spread_.rows[shard];
      posting.first = producer ? first_number + done : own_numbers_[shard] + 1;
      if (mode == wire::Column::ASK)
        posting.promise = std::make_shared<detail::Promise>(links_[shard]->trouble);
      links_[shard]->add(posting);
      if (!producer) own_numbers_[shard] += posting.rows.size();
    }
    done += rows;
    if (producer) producer->admitted = first_number + done - 1;
  }
  if (mode != wire::Column::ASK || posting.promise) return posting.promise;
  auto duplicate = std::make_shared<detail::Promise>(links_.front()->trouble);
  duplicate->fail(std::make_exception_ptr(detail::duplicate_error(*posting.producer, first_number)));
  return duplicate;
}

std::vector<wire::TypeStatus> Client::status_of(const KnownType& type) {
  throw_if_unusable();
  std::vector<wire::TypeStatus> all(router.shards());
  for_each_shard(router.shards(), [&](std::uint32_t shard) {
    const wire::Query query = query_for(shard, std::array{&type});
    wire::Description description;
    router.insist(shard,
                  [&](auto& stub, auto& context) { return stub.Describe(&context, query, &description); });
    if (!description.types().empty()) all[shard] = description.types(0);
  });
  return all;
}

void Client::subscribe(Type& type, detail::Subscribers::Subscriber subscriber) {
  const std::vector<wire::TypeStatus> statuses = status_of(type.known);
  const std::lock_guard lock(listing_);
  throw_if_unusable();
  type.subscribers.add(std::move(subscriber));
  if (!type.listener) type.listener.emplace(router, audience_, type.known, type.subscribers, statuses);
  type.listener->start();
}

void Client::commit() {
  std::vector<std::pair<detail::ProducerState*, std::uint64_t>> advances;
  std::vector<std::uint64_t> marks;
  {
    const std::lock_guard lock(posting_);
    // Every shard learns each producer's number, since a later client can only trust the least that it finds.
    for (auto& [name, producer] : producers_) {
      if (producer.admitted == producer.durable) continue;
      advances.emplace_back(&producer, producer.admitted);
      for (const auto& link : links_)
        link->add({.mode = wire::Column::ADVANCE, .producer = &name, .first = producer.admitted});
    }
    for (const auto& link : links_) marks.push_back(link->hasten());
  }
  for (std::size_t shard = 0; shard < marks.size(); ++shard) links_[shard]->wait_until_durable(marks[shard]);
  const std::lock_guard lock(posting_);
  for (const auto& [producer, number] : advances)
    producer->durable = std::max(producer->durable.load(), number);
}

void Client::checkpoint() {
  throw_if_unusable();
  commit();
}

std::uint64_t Client::settle(std::vector<wire::Description>& descriptions,
                             std::span<const KnownType* const> types) {
  for_each_shard(router.shards(), [&](std::uint32_t shard) {
    const wire::Query query = query_for(shard, types);
    router.insist(
        shard, [&](auto& stub, auto& context) { return stub.Settle(&context, query, &descriptions[shard]); });
  });
  std::uint64_t forwarded = 0;
  for (const wire::Description& description : descriptions) forwarded += description.forwarded();
  return forwarded;
}

void Client::flush() {
  refuse_subscriber("flush");
  checkpoint();
  std::vector<const KnownType*> types;
  std::vector<Listener*> listeners;
  {
    const std::lock_guard lock(listing_);
    for (Type& type : types_) {
      if (!type.listener) continue;
      types.push_back(&type.known);
      listeners.push_back(&*type.listener);
    }
  }
  // Each round runs what the one before has brought to other shards, so one that forwards nothing is the
  // last.
  const SteadyTime deadline = detail::time_after(std::chrono::steady_clock::now(), options.stall_timeout);
  std::vector<wire::Description> descriptions(router.shards());
  for (std::uint64_t forwarded = 0, rounds = 0;; ++rounds) {
    const std::uint64_t before = std::exchange(forwarded, settle(descriptions, types));
    if (forwarded == before) break;
    if (rounds > 0 && std::chrono::steady_clock::now() >= deadline)
      throw Error("the grains still send messages between shards after stall_timeout, so flush gives up");
  }
  for (std::uint32_t shard = 0; shard < router.shards(); ++shard) {
    const auto& statuses = descriptions[shard].types();
    for (int type = 0; type < std::min(statuses.size(), static_cast<int>(listeners.size())); ++type)
      listeners[type]->wait_until_heard(shard, statuses[type], options.stall_timeout);
  }
}

void Client::close() {
  if (is_forked()) throw_if_unusable();
  refuse_subscriber("close");
  const std::lock_guard lock(closing_);
  if (is_closed_.exchange(true)) return;
  try {
    commit();
  } catch (...) {
    abandon();
    throw;
  }
  abandon();
}

void Client::abandon() {
  if (is_forked()) throw_if_unusable();
  refuse_subscriber("abandon");
  is_closed_ = true;
  for (const auto& link : links_) link->end(std::make_exception_ptr(Error("the kw::Cluster is closed")));
  router.shut();
  std::vector<Type*> types;
  {
    const std::lock_guard lock(listing_);
    for (Type& type : types_) types.push_back(&type);
  }
  {
    const std::lock_guard lock(joining_);
    for (Type* type : types) {
      if (type->listener) type->listener->join();
    }
  }
  for (Type* type : types) type->subscribers.clear();
}

}  // namespace kw::cluster
