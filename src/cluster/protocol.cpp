#include "cluster/protocol.hpp"

#include <algorithm>
#include <random>

#include <fmt/format.h>

#include "grains/store/schema_text.hpp"

namespace kw::cluster {
namespace {

using Statistic = std::pair<const char*, std::uint64_t GrainStatistics::*>;
constexpr auto statistics_by_name = std::to_array<Statistic>({
    {"active", &GrainStatistics::active},
    {"evicted", &GrainStatistics::evicted},
    {"queued", &GrainStatistics::queued},
    {"timers", &GrainStatistics::timers},
    {"state_bytes", &GrainStatistics::state_bytes},
    {"overhead_bytes", &GrainStatistics::overhead_bytes},
    {"handled", &GrainStatistics::handled},
    {"failed", &GrainStatistics::failed},
    {"rejected", &GrainStatistics::rejected},
    {"duplicates", &GrainStatistics::duplicates},
    {"sent", &GrainStatistics::sent},
    {"events", &GrainStatistics::events},
    {"activations", &GrainStatistics::activations},
    {"evictions", &GrainStatistics::evictions},
    {"batches", &GrainStatistics::batches},
    {"retries", &GrainStatistics::retries},
    {"shard_moves", &GrainStatistics::shard_moves},
    {"states_stored", &GrainStatistics::states_stored},
});

std::uint64_t fingerprint_of(const detail::GrainType& type) {
  detail::Schema all = type.schema;
  for (const std::optional<ir::Layout>& reply : type.replies)
    all.messages.push_back(reply.value_or(ir::Layout{}));
  all.messages.insert(all.messages.end(), type.events.begin(), type.events.end());
  return detail::hash_of_text(detail::spell_schema(all));
}

}  // namespace

void check_token(std::string_view token) {
  constexpr std::size_t most_bytes = 1024;
  if (token.size() > most_bytes || !std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; }))
    throw Error(
        fmt::format("a token has at most {} characters, all of them ASCII and none a space", most_bytes));
}

void check_cluster_name(std::string_view name) {
  constexpr std::size_t most_bytes = 256;
  if (name.empty() || name.size() > most_bytes || name.find('\0') != std::string_view::npos)
    throw Error(fmt::format("a cluster's name must have 1 to {} bytes, and no zero byte", most_bytes));
}

std::uint64_t random_id() {
  std::random_device random;
  return std::uniform_int_distribution<std::uint64_t>(1)(random);
}

KnownType::KnownType(const Kernel& take_turns) : GrainType(take_turns) {
  name_on_wire.set_name(schema.name);
  name_on_wire.set_fingerprint(fingerprint_of(*this));
}

wire::Outcome outcome_of(const detail::UntypedAnswer& ready) {
  wire::Outcome outcome;
  const auto fail = [&](wire::Outcome::Kind kind, const std::exception& error) {
    outcome.set_kind(kind);
    outcome.set_value(error.what());
  };
  try {
    outcome.set_value(std::string(text_of_bytes(ready.bytes())));
  } catch (const KernelError& error) {
    fail(wire::Outcome::KERNEL_ERROR, error);
    outcome.set_file(error.location().file);
    outcome.set_line(error.location().line);
    outcome.set_column(error.location().column);
  } catch (const DuplicateError& error) {
    fail(wire::Outcome::DUPLICATE_ERROR, error);
  } catch (const QueueFullError& error) {
    fail(wire::Outcome::QUEUE_FULL_ERROR, error);
  } catch (const TimeoutError& error) {
    fail(wire::Outcome::TIMEOUT_ERROR, error);
  } catch (const Error& error) {
    fail(wire::Outcome::ERROR, error);
  }
  return outcome;
}

std::exception_ptr error_in(const wire::Outcome& outcome) {
  const std::string& what = outcome.value();
  switch (outcome.kind()) {
    case wire::Outcome::KERNEL_ERROR:
      return std::make_exception_ptr(
          KernelError(what, {outcome.file(), outcome.line(), outcome.column()}, {}));
    case wire::Outcome::DUPLICATE_ERROR:
      return std::make_exception_ptr(DuplicateError(what));
    case wire::Outcome::QUEUE_FULL_ERROR:
      return std::make_exception_ptr(QueueFullError(what));
    case wire::Outcome::TIMEOUT_ERROR:
      return std::make_exception_ptr(
          TimeoutError(what, FailureClass::kernel_bug, FailureEffect::not_started));
    default:
      return std::make_exception_ptr(Error(what));
  }
}

void write_statistics(const GrainStatistics& statistics, wire::TypeStatus& status) {
  for (const auto& [name, field] : statistics_by_name)
    (*status.mutable_statistics())[name] = statistics.*field;
  status.mutable_devices()->insert(statistics.shards.begin(), statistics.shards.end());
}

void add_statistics(const wire::TypeStatus& status, GrainStatistics& sum) {
  for (const auto& [name, field] : statistics_by_name) {
    if (status.statistics().contains(name)) sum.*field += status.statistics().at(name);
  }
  for (const auto& [device, shards] : status.devices()) sum.shards[device] += shards;
}

}  // namespace kw::cluster
