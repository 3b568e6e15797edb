// How callers' messages get into a silo.
#pragma once

#include <cstddef>
#include <cstdint>

#include "grains/population.hpp"

namespace kw::detail {

/// How many messages a column has. Throws kw::Error if its keys, or its numbers, do not suit that.
/// `owner` is the silo's engine or the cluster's client that the producer must belong to.
std::size_t count_rows(const Schema& schema, std::uint32_t kind, const Bytes* keys, Bytes messages,
                       const SequenceNumber& first, const void* owner);

/// It views the keys and the messages, and stamps them.
Mailing mailing_for(const Population& population, std::uint32_t kind, unsigned flags, Bytes keys,
                    Bytes messages, const SequenceNumber& first);

/// The most of those rows that should go in at once, so that others get in between.
std::size_t rows_at_once(const Population& population, const Mailing& mailing);

/// Returns how many were not duplicates.
std::size_t admit_to(Population& population, const Mailing& mailing, Sender sender);

/// What an ask fails with if the silo has had its number.
DuplicateError duplicate_error(const std::string& producer, std::uint64_t number);

}  // namespace kw::detail
