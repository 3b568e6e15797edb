#include "grains/admission.hpp"

#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include "grains/engine.hpp"
#include "runtime/access.hpp"

namespace kw::detail {

std::size_t count_rows(const Schema& schema, std::uint32_t kind, const Bytes* keys, Bytes messages,
                       const SequenceNumber& first, const void* owner) {
  const std::size_t message_bytes = schema.messages.at(kind).size;
  const std::size_t key_bytes = schema.key.words * sizeof(Word);
  const std::size_t count = messages.size() == message_bytes ? 1 : messages.size() / message_bytes;
  if (keys != nullptr && keys->size() != count * key_bytes) {
    throw Error(fmt::format("cannot tell {} keys {} messages: each key needs one message",
                            keys->size() / key_bytes, count));
  }
  const auto& [producer, number] = Access::state(first);
  if (producer && producer->owner != owner)
    throw Error(fmt::format("the producer {:?} belongs to another silo or cluster", producer->name));
  if (producer && count > 0 && count - 1 > std::numeric_limits<std::uint64_t>::max() - number)
    throw Error(fmt::format("{} numbers from {} on do not fit in 64 bits", count, number));
  return count;
}

Mailing mailing_for(const Population& population, std::uint32_t kind, unsigned flags, Bytes keys,
                    Bytes messages, const SequenceNumber& first) {
  const Schema& schema = population.schema;
  const std::size_t count =
      count_rows(schema, kind, (flags & LetterHeader::broadcasts) == 0 ? &keys : nullptr, messages, first,
                 &population.engine);
  const auto& [producer, number] = Access::state(first);
  LetterHeader header = population.header_for(kind, flags | LetterHeader::from_caller);
  header.wave = population.engine.inbox.open_wave.load(std::memory_order_relaxed);
  const Stamp stamp = population.engine.clock.tick(std::max<std::size_t>(count, 1));
  return {.header = header,
          .count = count,
          .keys = keys.data(),
          .key_words = schema.key.words,
          .messages = messages.data(),
          .message_bytes = schema.messages[kind].size,
          .stamp = stamp,
          .number = number,
          .producer = producer.get(),
          .promise = nullptr};
}

std::size_t rows_at_once(const Population& population, const Mailing& mailing) {
  return std::min(Parcel::usual_words / mailing.header.words,
                  static_cast<std::size_t>(population.engine.options.max_queued + 1) / 2);
}

std::size_t admit_to(Population& population, const Mailing& mailing, Sender sender) {
  const Borrowers borrowers = population.borrowers(&mailing);
  for (const auto& borrower : borrowers) borrower->before_admission();
  const std::size_t admitted = population.engine.inbox.admit(mailing, population.admissions, sender);
  for (const auto& borrower : borrowers) borrower->after_admission();
  return admitted;
}

DuplicateError duplicate_error(const std::string& producer, std::uint64_t number) {
  return DuplicateError{fmt::format(
      "the silo already had message {} of producer {:?}, so it did not run again", number, producer)};
}

}  // namespace kw::detail
