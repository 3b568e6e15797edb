#include "cluster/client/outgoing.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace kw::cluster {
namespace {

/// Of memory, for a column with nothing in it.
constexpr std::size_t column_overhead = 160;

void gather(const std::byte* column, std::size_t size, std::span<const std::uint32_t> rows,
            std::string& bytes) {
  const std::size_t start = bytes.size();
  bytes.resize(start + rows.size() * size);
  const auto copy = [&, to = bytes.data() + start](std::size_t known) __attribute__((always_inline)) {
    for (std::size_t i = 0; i < rows.size(); ++i)
      std::memcpy(to + i * known, column + rows[i] * known, known);
  };
  // The common sizes are copied without a call.
  size == 8 ? copy(8) : size == 4 ? copy(4) : copy(size);
}

}  // namespace

std::uint32_t Outgoing::mention(const std::string& producer) {
  const auto [known, is_new] = producers_.try_emplace(producer, producers_.size());
  if (is_new) {
    batch.add_producers(producer);
    last_numbers_.push_back(0);
    bytes_ += producer.size();
  }
  return known->second;
}

std::uint32_t Outgoing::mention(const KnownType& type) {
  const auto [known, is_new] = types_.try_emplace(&type, types_.size());
  if (is_new) {
    *batch.add_types() = type.name_on_wire;
    bytes_ += type.schema.name.size();
  }
  return known->second;
}

wire::Column& Outgoing::column_for(const Posting& posting) {
  const std::uint32_t type = posting.type != nullptr ? mention(*posting.type) : 0;
  const std::uint32_t producer = mention(*posting.producer);
  if (posting.mode == wire::Column::TELL && batch.columns_size() > 0) {
    wire::Column& last = *batch.mutable_columns()->rbegin();
    if (last.mode() == posting.mode && last.type() == type && last.kind() == posting.kind &&
        last.producer() == producer) {
      return last;
    }
  }
  wire::Column& column = *batch.add_columns();
  column.set_mode(posting.mode);
  column.set_type(type);
  column.set_kind(posting.kind);
  column.set_producer(producer);
  bytes_ += column_overhead;
  return column;
}

void Outgoing::number(wire::Column& column, const Posting& posting) {
  const auto number_at = [&](std::size_t place) {
    return posting.first + (posting.numbers_by_row ? posting.rows[place] : place);
  };
  std::uint64_t& last = last_numbers_[column.producer()];
  const std::size_t count = std::max<std::size_t>(posting.rows.size(), 1);
  if (column.first() == 0 && column.numbers().empty()) {
    column.set_first(number_at(0));
    last = number_at(0) - 1;
  }
  if (column.first() == 0 || number_at(count - 1) - last != count) {
    auto& numbers = *column.mutable_numbers();
    const int before = numbers.size();
    if (column.first() != 0) {
      for (std::uint64_t earlier = column.first(); earlier <= last; ++earlier) numbers.Add(earlier);
      column.set_first(0);
    }
    for (std::size_t place = 0; place < count; ++place) numbers.Add(number_at(place));
    bytes_ += static_cast<std::size_t>(numbers.size() - before) * sizeof(std::uint64_t);
  }
  last = number_at(count - 1);
}

std::size_t Outgoing::add(const Posting& posting) {
  const std::size_t before = bytes_;
  wire::Column& column = column_for(posting);
  number(column, posting);
  if (const KnownType* type = posting.type) {
    const std::size_t key_bytes = posting.keys != nullptr ? type->key_bytes() : 0;
    const std::size_t message_bytes = type->schema.messages[posting.kind].size;
    if (key_bytes > 0) gather(posting.keys, key_bytes, posting.rows, *column.mutable_keys());
    gather(posting.messages, message_bytes, posting.rows, *column.mutable_messages());
    bytes_ += posting.rows.size() * (key_bytes + message_bytes);
    const std::optional<ir::Layout>& reply = type->replies[posting.kind];
    if (posting.promise) asks_.push_back({posting.promise, reply ? reply->size : 0});
  }
  batch.set_sent(std::max(batch.sent(), posting.sent.bits));
  return bytes_ - before;
}

bool Outgoing::is_full() const {
  // Half of the names are left for the producers that earlier batches still wait for.
  return bytes_ >= usual_batch_bytes || asks_.size() == max_batch_asks ||
         producers_.size() + types_.size() >= max_batch_names / 2;
}

void Outgoing::answer(const wire::Receipt& receipt) {
  if (asks_.empty()) return;
  const auto fits = [](const Ask& ask, const wire::Outcome& outcome) {
    return outcome.kind() != wire::Outcome::REPLY || outcome.value().size() >= ask.reply_bytes;
  };
  if (!std::equal(asks_.begin(), asks_.end(), receipt.outcomes().begin(), receipt.outcomes().end(), fits))
    throw Error("a silo's replies do not fit the asks");
  auto outcome = receipt.outcomes().begin();
  for (const Ask& ask : std::exchange(asks_, {})) {
    if (outcome->kind() == wire::Outcome::REPLY) {
      ask.promise->set_value(bytes_of_text(outcome->value()));
      ask.promise->release();
    } else {
      ask.promise->fail(error_in(*outcome));
    }
    ++outcome;
  }
}

void Outgoing::fail(const std::exception_ptr& error) {
  for (const Ask& ask : std::exchange(asks_, {})) ask.promise->fail(error);
}

}  // namespace kw::cluster
