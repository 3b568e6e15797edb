#include <cstring>

#include <nanobind/ndarray.h>
#include <nanobind/stl/vector.h>
#include <kernway/grains/snapshot.hpp>

#include "grains/grain_type.hpp"
#include "grains/trouble.hpp"
#include "python/core/deferred.hpp"
#include "python/core/options.hpp"
#include "python/grains/bindings.hpp"
#include "python/grains/silo.hpp"

namespace kw::python {
namespace {

using detail::UntypedAnswer;
using detail::UntypedGrains;
using ByteColumn = nb::ndarray<const std::uint8_t, nb::c_contig, nb::device::cpu>;

detail::Bytes view_of(const nb::bytes& bytes) {
  return std::as_bytes(std::span(bytes.c_str(), bytes.size()));
}
nb::bytes copy_of(detail::Bytes bytes) { return nb::bytes(bytes.data(), bytes.size()); }

/// A step is the two layouts, and a function from bytes to bytes.
Migration migration_from(const detail::GrainType& type, nb::handle step) {
  return {detail::kernel_that_shows(type, nb::cast<const ir::Layout&>(step[0])),
          detail::kernel_that_shows(type, nb::cast<const ir::Layout&>(step[1])),
          [convert = hold(step[2])](detail::Bytes from, std::span<std::byte> to) {
            hold_up_silo([&] {
              const nb::bytes converted((*convert)(copy_of(from)));
              std::memcpy(to.data(), converted.c_str(), std::min(to.size(), converted.size()));
            });
          }};
}

UntypedGrains add_grains(const SharedSilo& shared, const detail::GrainType& type, const nb::dict& keywords) {
  GrainOptions options;
  const auto read_migrations = [&](nb::handle steps) {
    for (const nb::handle step : steps) options.migrations.push_back(migration_from(type, step));
  };
  read_options("Grains", keywords,
               {{"idle_timeout", options.idle_timeout},
                {"max_active", options.max_active},
                {"max_active_mb", options.max_active_mb},
                {"migrations", read_migrations}});
  return wait_for_silo([silo = shared.silo, type, options] {
    return UntypedGrains(*silo, type.schema.name, type.kernel, options);
  });
}

/// Nearly every message finds room at once, and is spared the thread that an interruptible wait needs.
template <class Send>
auto send_one(const UntypedGrains& grains, std::uint32_t kind, const nb::bytes& key, const nb::bytes& message,
              const SequenceNumber* given, Send send) {
  const SequenceNumber number = given != nullptr ? *given : SequenceNumber();
  const detail::Bytes key_bytes = view_of(key);
  const detail::Bytes message_bytes = view_of(message);
  try {
    return call_silo([&] {
      const detail::Impatience impatience;
      return send(grains, kind, key_bytes, message_bytes, number);
    });
  } catch (const detail::Impatience::GivenUp&) {
    return wait_for_silo([=, key = std::vector(key_bytes.begin(), key_bytes.end()),
                          message = std::vector(message_bytes.begin(), message_bytes.end())] {
      return send(grains, kind, key, message, number);
    });
  }
}

void tell_one(const UntypedGrains& grains, std::uint32_t kind, const nb::bytes& key, const nb::bytes& message,
              const SequenceNumber* number) {
  send_one(grains, kind, key, message, number, std::mem_fn(&UntypedGrains::tell));
}

UntypedAnswer ask_one(const UntypedGrains& grains, std::uint32_t kind, const nb::bytes& key,
                      const nb::bytes& message, const SequenceNumber* number) {
  return send_one(grains, kind, key, message, number, std::mem_fn(&UntypedGrains::ask));
}

void tell_all(const UntypedGrains& grains, std::uint32_t kind, const nb::bytes& message,
              const SequenceNumber* number) {
  send_one(grains, kind, nb::bytes(""), message, number,
           [](const UntypedGrains& all, std::uint32_t of_kind, detail::Bytes /*key*/, detail::Bytes bytes,
              const SequenceNumber& numbered) { all.broadcast(of_kind, bytes, numbered); });
}

void tell_columns(const UntypedGrains& grains, std::uint32_t kind, nb::handle keys, nb::handle messages,
                  const SequenceNumber* first) {
  const auto bytes_in_column = [](nb::handle array) {
    const auto column = nb::cast<ByteColumn>(array, false);
    return std::as_bytes(std::span(column.data(), column.size()));
  };
  wait_for_silo([grains, kind, key_bytes = bytes_in_column(keys), message_bytes = bytes_in_column(messages),
                 first = first != nullptr ? *first : SequenceNumber(),
                 owners = hold(nb::make_tuple(keys, messages))] {
    grains.tell(kind, key_bytes, message_bytes, first);
  });
}

/// For a call that an embedded silo answers at once, and a cluster's only over the network.
template <class Work>
auto ask_silo(const UntypedGrains& grains, const Work& work) {
  return grains.remote() != nullptr ? wait_for_silo(work) : call_silo(work);
}

void add_subscriber(const UntypedGrains& grains, std::uint32_t kind, nb::handle function) {
  const auto call = [function = hold(function)](detail::Bytes key, detail::Bytes event, Stamp stamp) {
    const nb::gil_scoped_acquire locked;
    (*function)(copy_of(key), copy_of(event), stamp.bits);
  };
  ask_silo(grains, [grains, kind, call] { grains.subscribe(kind, call); });
}

nb::dict statistics_of(const UntypedGrains& grains) {
  const GrainStatistics all = ask_silo(grains, [grains] { return grains.statistics(); });
  nb::dict shards;
  for (const auto& [device, count] : all.shards) shards[text_object(device)] = count;
  nb::dict fields;
  fields["shards"] = shards;
  for (const auto& [name, count] : {std::pair{"active", all.active},
                                    {"evicted", all.evicted},
                                    {"queued", all.queued},
                                    {"timers", all.timers},
                                    {"state_bytes", all.state_bytes},
                                    {"overhead_bytes", all.overhead_bytes},
                                    {"handled", all.handled},
                                    {"failed", all.failed},
                                    {"rejected", all.rejected},
                                    {"duplicates", all.duplicates},
                                    {"sent", all.sent},
                                    {"events", all.events},
                                    {"activations", all.activations},
                                    {"evictions", all.evictions},
                                    {"batches", all.batches},
                                    {"retries", all.retries},
                                    {"shard_moves", all.shard_moves},
                                    {"states_stored", all.states_stored}}) {
    fields[name] = count;
  }
  return fields;
}

nb::bytearray contents_of(const UntypedBuffer& buffer) {
  nb::bytearray contents(nullptr, buffer.size_bytes());
  const std::span bytes(static_cast<std::byte*>(contents.data()), contents.size());
  call_silo([&] { buffer.read(bytes); });
  return contents;
}

/// Keys, states and the stamp for each of at least one type.
nb::list snapshots_of(const nb::list& handles) {
  std::vector<UntypedGrains> types;
  for (const nb::handle grains : handles) types.push_back(nb::cast<const UntypedGrains&>(grains));
  nb::list snapshots;
  for (const auto& snapshot : wait_for_silo([types] { return detail::take_snapshots(types); }))
    snapshots.append(
        nb::make_tuple(contents_of(snapshot.keys), contents_of(snapshot.states), snapshot.stamp.bits));
  return snapshots;
}

bool wait_briefly(const UntypedAnswer& answer, double seconds) {
  return call_silo([&] { return answer.wait_for(std::chrono::duration<double>(seconds)); });
}

nb::bytes reply_of(const UntypedAnswer& answer) {
  constexpr double unnoticed_seconds = 0.02;
  if (!answer.ready() && !wait_briefly(answer, unnoticed_seconds))
    wait_for_silo([answer] { static_cast<void>(answer.bytes()); });
  run_deferred();
  return copy_of(answer.bytes());
}

}  // namespace

void bind_grain_calls(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<UntypedAnswer>(module, "Answer")
      .def("ready", &UntypedAnswer::ready)
      .def("wait_briefly", wait_briefly)
      .def("reply", reply_of);
  nb::class_<UntypedGrains>(module, "Grains")
      .def("tell", tell_one, "kind"_a, "key"_a, "message"_a, "number"_a.none())
      .def("ask", ask_one, "kind"_a, "key"_a, "message"_a, "number"_a.none())
      .def("broadcast", tell_all, "kind"_a, "message"_a, "number"_a.none())
      .def("tell_each", tell_columns, "kind"_a, "keys"_a, "messages"_a, "first"_a.none())
      .def("subscribe", add_subscriber)
      .def("statistics", statistics_of);
  module.def("add_grains", add_grains);
  module.def("take_snapshots", snapshots_of);
}

}  // namespace kw::python
