#include "cluster/server/delivery.hpp"

#include <algorithm>
#include <limits>
#include <thread>
#include <vector>

#include <fmt/format.h>

#include "grains/admission.hpp"
#include "grains/validation.hpp"
#include "runtime/access.hpp"

namespace kw::cluster {
namespace {

void require(bool holds, std::string_view otherwise) {
  if (!holds) throw Refusal(grpc::INVALID_ARGUMENT, fmt::format("the batch is malformed: {}", otherwise));
}

void check_keys(const Hosted& hosted, const KnownType& type, std::string_view keys) {
  const auto shards = static_cast<std::uint32_t>(hosted.options.shards);
  const bool is_text = type.schema.key.kind == detail::KeyType::Kind::text;
  if (shards == 1 && !is_text) return;
  for (const std::size_t size = type.key_bytes(); !keys.empty(); keys.remove_prefix(size)) {
    const std::string_view key = keys.substr(0, size);
    if (is_text && key.find_first_not_of('\0', key.find('\0')) != std::string_view::npos)
      require(false, "a string key goes on after a zero byte");
    if (detail::shard_of(type.schema.key, key.data(), shards) != hosted.options.shard)
      require(false, "a key belongs to another shard");
  }
}

void check_column(const Hosted& hosted, const wire::Column& column,
                  std::span<const HostedType* const> types) {
  require(wire::Column::Mode_IsValid(column.mode()), "a column has an unknown mode");
  require((column.first() == 0) != column.numbers().empty(),
          "a column needs either a first number or its numbers");
  if (column.mode() == wire::Column::ADVANCE)
    return require(column.first() != 0 && column.keys().empty() && column.messages().empty(),
                   "an advance has messages");
  require(column.type() < types.size(), "a column has no type");
  const KnownType& type = types[column.type()]->known;
  require(column.kind() < type.schema.messages.size(), "a column's kind is none of its type's messages");
  const std::size_t size = type.schema.messages[column.kind()].size;
  const std::size_t count = column.messages().size() / size;
  require(count > 0 && column.messages().size() == count * size, "a column does not hold whole messages");
  require(column.mode() == wire::Column::TELL || count == 1, "an ask or a broadcast has several messages");
  require(column.keys().size() == (column.mode() == wire::Column::BROADCAST ? 0 : count * type.key_bytes()),
          "a column's keys do not match its messages");
  const auto& numbers = column.numbers();
  require(numbers.empty() ? count - 1 <= std::numeric_limits<std::uint64_t>::max() - column.first()
                          : static_cast<std::size_t>(numbers.size()) == count && numbers[0] > 0 &&
                                std::ranges::adjacent_find(numbers, std::greater_equal{}) == numbers.end(),
          "a column's numbers do not rise, one for each message");
  check_keys(hosted, type, column.keys());
}

/// All of it, so that none of a malformed batch is admitted. Returns its types.
std::vector<const HostedType*> check_batch(const Hosted& hosted, const wire::Batch& batch) {
  const auto count = [](const auto& list) { return static_cast<std::size_t>(list.size()); };
  require(count(batch.columns()) <= max_batch_columns,
          fmt::format("it has over {} columns", max_batch_columns));
  require(count(batch.types()) <= max_batch_names && count(batch.producers()) <= max_batch_names,
          fmt::format("it names over {} types or producers", max_batch_names));
  require(static_cast<std::size_t>(
              std::ranges::count(batch.columns(), wire::Column::ASK, &wire::Column::mode)) <= max_batch_asks,
          fmt::format("it has over {} asks", max_batch_asks));
  try {
    std::ranges::for_each(batch.producers(), detail::check_producer_name);
  } catch (const Error& error) {
    require(false, error.what());
  }
  std::vector<const HostedType*> types;
  for (const wire::Type& type : batch.types()) types.push_back(&hosted.find(type));
  for (const wire::Column& column : batch.columns()) {
    require(column.producer() < count(batch.producers()), "a column has no producer");
    check_column(hosted, column, types);
  }
  return types;
}

void admit_tells(detail::Population& population, const wire::Column& column, const Producer& producer,
                 detail::Sender sender) {
  const auto& numbers = column.numbers();
  detail::Mailing rest = mailing_for(population, column.kind(), 0, bytes_of_text(column.keys()),
                                     bytes_of_text(column.messages()),
                                     producer.number(std::max<std::uint64_t>(column.first(), 1)));
  const auto had =
      static_cast<std::size_t>(std::ranges::upper_bound(numbers, producer.last_admitted()) - numbers.begin());
  for (std::size_t done = 0, most = rows_at_once(population, rest); rest.count > 0;) {
    detail::Mailing part = rest;
    part.count = std::min(done < had ? had - done : rest.count, most);
    done += part.count;
    // The silo counts rows up without gaps. Rows that end at the same number are all new, or all old, as
    // these are.
    if (!numbers.empty()) part.number = numbers[static_cast<int>(done - 1)] - (part.count - 1);
    admit_to(population, part, sender);
    rest.drop_front(part.count);
  }
}

/// For an ask or a broadcast. Returns the ask's promise.
std::shared_ptr<detail::Promise> admit_one(detail::Population& population, const wire::Column& column,
                                           const Producer& producer, detail::Sender sender) {
  const bool asks = column.mode() == wire::Column::ASK;
  const std::uint64_t number = column.numbers().empty() ? column.first() : column.numbers(0);
  detail::Mailing mailing = mailing_for(
      population, column.kind(), asks ? detail::LetterHeader::asks : detail::LetterHeader::broadcasts,
      bytes_of_text(column.keys()), bytes_of_text(column.messages()), producer.number(number));
  if (asks) mailing.promise = std::make_shared<detail::Promise>(population.engine.trouble);
  if (admit_to(population, mailing, sender) == 0 && asks) {
    mailing.promise->fail(std::make_exception_ptr(DuplicateError(
        "the silo already had this message, from before it or its client restarted, so the message has run "
        "once, but its reply is gone")));
  }
  return mailing.promise;
}

std::size_t bytes_of_answers(const wire::Batch& batch, std::span<const HostedType* const> types) {
  std::size_t bytes = 0;
  for (const wire::Column& column : batch.columns()) {
    if (column.mode() != wire::Column::ASK) continue;
    const std::optional<ir::Layout>& reply = types[column.type()]->known.replies[column.kind()];
    bytes += 2 * sizeof(detail::Promise) + (reply ? reply->size : 0);
  }
  return bytes;
}

void advance(detail::Engine& engine, const Producer& producer, std::uint64_t number) {
  if (number <= producer.last_admitted()) return;
  const auto raise = [&engine, state = detail::Access::state(producer), number] {
    if (number <= state->admitted) return;
    state->admitted = state->begun = number;
    engine.checkpoints.note_change();
  };
  engine.between_rounds(raise, detail::Request::After::callers_messages);
}

}  // namespace

Deliveries::Source& Deliveries::source_named(const std::string& name) {
  std::unique_lock lock(mutex_);
  if (const auto known = sources_.find(name); known != sources_.end()) return known->second;
  if (sources_.size() >= max_producers) {
    throw Refusal(grpc::INVALID_ARGUMENT,
                  fmt::format("it has met {} clients and producers since it started, which is the most",
                              max_producers));
  }
  lock.unlock();
  const Producer producer = hosted_.silo().producer(name);
  lock.lock();
  return sources_.try_emplace(name, producer).first->second;
}

void Deliveries::let_shard_in(const wire::Batch& batch) const {
  using namespace std::chrono_literals;
  try {
    hosted_.silo().observe({batch.sent()});
  } catch (const Error& error) {
    throw Refusal(grpc::INVALID_ARGUMENT, fmt::format("the shards' clocks differ: {}", error.what()));
  }
  const auto half = static_cast<std::uint64_t>(hosted_.options.silo.max_in_flight / 2);
  // The sender's count goes stale, so it must come again soon.
  for (const auto end = std::chrono::steady_clock::now() + 200ms; batch.columns_size() > 0;) {
    const std::uint64_t news = hosted_.journals.count();
    // Those that are queued may each send another.
    std::uint64_t load = hosted_.messages_waiting();
    for (const HostedType& type : hosted_.types()) load += type.population->statistics().queued;
    if (load <= std::max(half, batch.waiting())) return;
    if (std::chrono::steady_clock::now() >= end) throw Error("it has too many messages waiting");
    hosted_.journals.wait_past(news, 50ms);
  }
}

std::vector<detail::UntypedAnswer> Deliveries::admit(const wire::Batch& batch,
                                                     std::span<const HostedType* const> types,
                                                     std::span<Source* const> sources) {
  // Two shards that waited for each other's room would wait for ever.
  const detail::Sender sender = batch.sent() != 0 ? detail::Sender::subscriber : detail::Sender::caller;
  const std::shared_ptr<Replies::OfBatch> replies =
      replies_.of_batch(batch.id(), bytes_of_answers(batch, types));
  const std::lock_guard of_batch(replies->admitting);
  std::size_t asks = 0;
  for (const wire::Column& column : batch.columns()) {
    if (column.mode() == wire::Column::ASK && ++asks <= replies->answers.size()) continue;
    Source& source = *sources[column.producer()];
    const std::lock_guard of_source(source.admitting);
    if (column.mode() == wire::Column::ADVANCE) {
      advance(hosted_.engine(), source.producer, column.first());
    } else if (column.mode() == wire::Column::TELL) {
      admit_tells(*types[column.type()]->population, column, source.producer, sender);
    } else if (auto promise = admit_one(*types[column.type()]->population, column, source.producer, sender)) {
      replies->answers.emplace_back(std::move(promise));
    }
  }
  return replies->answers;
}

void Deliveries::commit(bool keeps_trying) const {
  using namespace std::chrono_literals;
  while (true) {
    try {
      return hosted_.silo().checkpoint();
    } catch (const Error&) {
      if (!keeps_trying) throw;
    }
    hosted_.check_running();
    detail::WaitCheck::run();
    std::this_thread::sleep_for(100ms);
  }
}

wire::Receipt Deliveries::deliver(const wire::Batch& batch) {
  using namespace std::chrono_literals;
  const std::vector<const HostedType*> types = check_batch(hosted_, batch);
  if (batch.incarnation() != 0 && batch.incarnation() != hosted_.incarnation)
    throw Refusal(grpc::ABORTED, "it has restarted since the batch before");
  hosted_.check_running();
  std::vector<Source*> sources;
  for (const std::string& name : batch.producers()) sources.push_back(&source_named(name));
  if (batch.sent() != 0) let_shard_in(batch);
  const std::vector<detail::UntypedAnswer> answers = admit(batch, types, sources);

  wire::Receipt receipt;
  for (const detail::UntypedAnswer& answer : answers) {
    while (!answer.wait_for(100ms)) detail::WaitCheck::run();
    *receipt.add_outcomes() = outcome_of(answer);
  }
  const bool holds_replies =
      hosted_.options.silo.store.value_or(StoreOptions{}).replies == Delivery::after_commit;
  if (batch.commits() || (holds_replies && !answers.empty())) commit(!answers.empty());
  // A silo that ends fails the asks that it has not run, and its successor will run them.
  hosted_.check_running();
  receipt.set_incarnation(hosted_.incarnation);
  for (const Source* source : sources) receipt.add_durable(source->producer.last_durable());
  return receipt;
}

}  // namespace kw::cluster
