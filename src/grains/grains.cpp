#include <kernway/grains/grains.hpp>

#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include "grains/engine.hpp"
#include "grains/shards/kernel_population.hpp"
#include "runtime/access.hpp"

namespace kw::detail {
namespace {

std::shared_ptr<Population> add_kernel_population(Engine& engine, std::string_view name, const Kernel& kernel,
                                                  const GrainOptions& options) {
  engine.trouble->throw_if_forked();
  return engine.add(
      std::make_unique<KernelPopulation>(engine, schema_of(name, kernel), TurnKernel(kernel), options));
}

Mailing mailing_for(const Population& population, std::uint32_t kind, unsigned flags, Bytes keys,
                    Bytes messages, const SequenceNumber& first) {
  const Schema& schema = population.schema;
  const std::size_t message_bytes = schema.messages.at(kind).size;
  const std::size_t key_bytes = schema.key.words * sizeof(Word);
  const std::size_t count = messages.size() == message_bytes ? 1 : messages.size() / message_bytes;
  if ((flags & LetterHeader::broadcasts) == 0 && keys.size() != count * key_bytes) {
    throw Error(fmt::format("cannot tell {} keys {} messages: each key needs one message",
                            keys.size() / key_bytes, count));
  }
  const auto& [producer, number] = Access::state(first);
  if (producer && producer->engine != &population.engine)
    throw Error(fmt::format("the producer {:?} belongs to another silo", producer->name));
  if (producer && count > 0 && count - 1 > std::numeric_limits<std::uint64_t>::max() - number)
    throw Error(fmt::format("{} numbers from {} on do not fit in 64 bits", count, number));
  LetterHeader header = population.header_for(kind, flags | LetterHeader::from_caller);
  header.wave = population.engine.inbox.open_wave.load(std::memory_order_relaxed);
  const Stamp stamp = population.engine.clock.tick(std::max<std::size_t>(count, 1));
  return {.header = header,
          .count = count,
          .keys = keys.data(),
          .key_words = schema.key.words,
          .messages = messages.data(),
          .message_bytes = message_bytes,
          .stamp = stamp,
          .number = number,
          .producer = producer.get(),
          .promise = nullptr};
}

std::size_t admit_to(Population& population, const Mailing& mailing) {
  Engine& engine = population.engine;
  const Borrowers borrowers = population.borrowers(&mailing);
  for (const auto& borrower : borrowers) borrower->before_admission();
  const std::size_t admitted = engine.inbox.admit(
      mailing, population.admissions, engine.courier.is_this_thread() ? Sender::subscriber : Sender::caller);
  for (const auto& borrower : borrowers) borrower->after_admission();
  return admitted;
}

}  // namespace

UntypedGrains::UntypedGrains(const Silo& silo, std::string_view name, const Kernel& kernel,
                             const GrainOptions& options)
    : state_(add_kernel_population(*Access::state(silo), name, kernel, options)) {}

void UntypedGrains::tell(std::uint32_t kind, Bytes keys, Bytes messages, const SequenceNumber& first) const {
  Mailing rest = mailing_for(*state_, kind, 0, keys, messages, first);
  const SiloOptions& options = state_->engine.options;
  // A column that can be refused goes in whole. Any other goes a parcel at a time, and others get in between.
  if (rest.count > 1 && options.when_full == WhenFull::block && !state_->engine.courier.is_this_thread()) {
    Mailing part;
    const std::size_t most = std::min(Parcel::usual_words / rest.header.words,
                                      static_cast<std::size_t>(options.max_queued + 1) / 2);
    for (; rest.count > most; rest.drop_front(most)) {
      part = rest;
      part.count = most;
      admit_to(*state_, part);
    }
  }
  admit_to(*state_, rest);
}

UntypedAnswer UntypedGrains::ask(std::uint32_t kind, Bytes key, Bytes message,
                                 const SequenceNumber& number) const {
  Mailing mailing = mailing_for(*state_, kind, LetterHeader::asks, key, message, number);
  mailing.promise = std::make_shared<Promise>(state_->engine.trouble);
  if (admit_to(*state_, mailing) == 0) {
    mailing.promise->fail(std::make_exception_ptr(DuplicateError(
        fmt::format("the silo already had message {} of producer {:?}, so it did not run again",
                    mailing.number, mailing.producer->name))));
  }
  return UntypedAnswer(mailing.promise);
}

void UntypedGrains::broadcast(std::uint32_t kind, Bytes message, const SequenceNumber& number) const {
  admit_to(*state_, mailing_for(*state_, kind, LetterHeader::broadcasts, {}, message, number));
}

void UntypedGrains::subscribe(std::uint32_t kind, std::function<void(Bytes, Bytes, Stamp)> subscriber) const {
  state_->engine.trouble->throw_if_forked();
  state_->subscribers.add({kind, std::move(subscriber)});
}

GrainStatistics UntypedGrains::statistics() const { return state_->statistics(); }

}  // namespace kw::detail
