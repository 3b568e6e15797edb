#include "grains/validation.hpp"

#include <string_view>

#include <fmt/format.h>

namespace kw::detail {
namespace {

constexpr std::int64_t most_messages = std::int64_t{1} << 40U;

}  // namespace

void check_duration(std::string_view option, std::chrono::nanoseconds value) {
  if (value.count() >= 0) return;
  throw Error(fmt::format("{} cannot be negative, but is {:g} s", option,
                          std::chrono::duration<double>(value).count()));
}

void check_count(std::string_view option, std::int64_t value, std::int64_t most) {
  if (value < 1 || value > most)
    throw Error(fmt::format("{} must be from 1 to {}, but is {}", option, most, value));
}

void check_producer_name(std::string_view name) {
  constexpr std::size_t most_bytes = 1024;
  if (name.empty() || name.size() > most_bytes)
    throw Error(
        fmt::format("a producer's name must have 1 to {} bytes, but has {}", most_bytes, name.size()));
}

SiloOptions validate(const SiloOptions& options) {
  check_count("SiloOptions::max_queued", options.max_queued, most_messages);
  check_count("SiloOptions::max_in_flight", options.max_in_flight, most_messages);
  check_count("SiloOptions::max_batch", options.max_batch, 1 << 24);
  check_count("SiloOptions::max_turns", options.max_turns, 1 << 24);
  check_count("SiloOptions::shards", options.shards, 1024);
  check_duration("SiloOptions::stall_timeout", options.stall_timeout);
  if (options.store) {
    if (options.store->file.empty())
      throw Error("StoreOptions::file is empty; name a file, or leave out the store");
    check_duration("StoreOptions::checkpoint_interval", options.store->checkpoint_interval);
    check_duration("StoreOptions::owner_timeout", options.store->owner_timeout);
  }
  return options;
}

void validate(const GrainOptions& options) {
  if (options.idle_timeout) check_duration("GrainOptions::idle_timeout", *options.idle_timeout);
  if (options.max_active) check_count("GrainOptions::max_active", *options.max_active, most_messages);
  if (options.max_active_mb)
    check_count("GrainOptions::max_active_mb", *options.max_active_mb, most_messages);
}

RingOptions validate(const RingOptions& options) {
  check_count("RingOptions::capacity", options.capacity, 1 << 24);
  check_duration("RingOptions::idle_timeout", options.idle_timeout);
  check_duration("RingOptions::residency", options.residency);
  if (options.when_full > WhenRingFull::drop_oldest)
    throw Error("RingOptions::when_full must be block, reject or drop_oldest");
  return options;
}

}  // namespace kw::detail
