#include "cluster/server/service.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/format.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>
#include <kernway/grains/snapshot.hpp>

#include "cluster/server/secrets.hpp"

namespace kw::cluster {
namespace {

/// gRPC drops a status whose text does not fit its headers.
grpc::Status status_of(grpc::StatusCode code, std::string_view text) {
  return {code, std::string(text.substr(0, 2000))};
}

void require_caller(bool was_written) {
  if (!was_written) throw Refusal(grpc::CANCELLED, "the caller has gone");
}

/// Without the chunk's records up to that number.
wire::Events events_after(const detail::JournalChunk& chunk, std::uint64_t after) {
  wire::Events events;
  std::span<const Word> words = chunk.words;
  for (events.set_first(chunk.first); events.first() <= after && !words.empty();
       events.set_first(events.first() + 1))
    words = words.subspan(std::min<std::size_t>(detail::JournalRecord::length_of(words[0]), words.size()));
  events.set_records(std::string(text_of_bytes(std::as_bytes(words))));
  return events;
}

std::string part_of(const UntypedBuffer& buffer, std::size_t size, std::size_t first, std::size_t count) {
  std::string bytes(count * size, '\0');
  buffer.view(first * size, bytes.size()).read(std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

/// Two bytes of a request can become an element of a hundred, so they are counted first. Only a request's
/// own fields are lists of such elements.
void parse_request(const grpc::ByteBuffer& buffer, google::protobuf::MessageLite& request) {
  constexpr std::size_t most_fields = 2 * (max_batch_columns + max_batch_names);
  grpc::Slice bytes;
  bool is_sound = buffer.TrySingleSlice(&bytes).ok() || buffer.DumpToSingleSlice(&bytes).ok();
  const auto size = static_cast<int>(bytes.size());
  google::protobuf::io::CodedInputStream fields(bytes.begin(), size);
  for (std::size_t count = 0; is_sound && fields.CurrentPosition() < size; ++count) {
    if (count == most_fields)
      throw Refusal(grpc::INVALID_ARGUMENT, fmt::format("the request has over {} fields", most_fields));
    is_sound = google::protobuf::internal::WireFormatLite::SkipField(&fields, fields.ReadTag());
  }
  if (!is_sound || !request.ParseFromArray(bytes.begin(), size))
    throw Refusal(grpc::INVALID_ARGUMENT, "the request is malformed");
}

}  // namespace

Service::Service(Hosted& hosted, Forwarder* forwarder, Calls& calls)
    : hosted_(hosted), forwarder_(forwarder), calls_(calls), deliveries_(hosted) {
  add("/kernway.silo.v1.Silo/Describe", &Service::describe);
  add("/kernway.silo.v1.Silo/Deliver", &Service::deliver);
  add("/kernway.silo.v1.Silo/Settle", &Service::settle);
  add("/kernway.silo.v1.Silo/Listen", &Service::listen);
  add("/kernway.silo.v1.Silo/Snapshot", &Service::snapshot);
}

/// As generated code does it, which cannot give a synchronous call its bytes.
template <class Request, class Response>
void Service::add(const char* path, Handler<Request, Response> handle) {
  const std::string_view name = std::strrchr(path, '/') + 1;
  const auto run = [name, handle](Service* service, Context* context, Stream<Response>* call) {
    grpc::Status status = service->serve(*context, *call, handle);
    service->calls_.count(name, status.error_code());
    return status;
  };
  AddMethod(new grpc::internal::RpcServiceMethod(
      path, grpc::internal::RpcMethod::BIDI_STREAMING,
      new grpc::internal::BidiStreamingHandler<Service, grpc::ByteBuffer, Response>(run, this)));
}

template <class Request, class Response>
grpc::Status Service::serve(const Context& context, Stream<Response>& call,
                            Handler<Request, Response> handle) {
  try {
    check_caller(context);
    Request request;
    if (grpc::ByteBuffer bytes; call.Read(&bytes)) {
      parse_request(bytes, request);
    } else {
      throw Refusal(grpc::INVALID_ARGUMENT,
                    fmt::format("the request is missing, or has more than {} MiB", max_request_bytes >> 20U));
    }
    hosted_.check_route(request.route());
    const Calls::UnderWay under_way(calls_);
    // A call that waits for the silo must end with its caller, or it would hold up a drain.
    const detail::WaitCheck check([&] { require_caller(!context.IsCancelled()); });
    (this->*handle)(context, request, call);
    return grpc::Status::OK;
  } catch (const Refusal& refusal) {
    return status_of(refusal.code, refusal.what());
  } catch (const std::exception& error) {
    return status_of(grpc::UNAVAILABLE, error.what());
  }
}

void Service::check_caller(const Context& context) const {
  const auto header = context.client_metadata().find(token_header);
  const bool has_header = header != context.client_metadata().end();
  if (is_authorized(has_header ? std::string_view(header->second.data(), header->second.size()) : "",
                    hosted_.options.token))
    return;
  calls_.count_refused_token();
  throw Refusal(grpc::UNAUTHENTICATED, has_header ? "the token is wrong" : "it needs a token");
}

void Service::check_waiting(const Context& context) const {
  require_caller(!context.IsCancelled());
  calls_.check_open();
  hosted_.check_running();
}

std::vector<const HostedType*> Service::types_of(const wire::Query& query) const {
  if (static_cast<std::size_t>(query.types_size()) > max_batch_names)
    throw Refusal(grpc::INVALID_ARGUMENT, fmt::format("the query names over {} types", max_batch_names));
  std::vector<const HostedType*> types;
  for (const wire::Type& type : query.types()) types.push_back(&hosted_.find(type));
  if (!types.empty()) return types;
  for (const HostedType& type : hosted_.types()) types.push_back(&type);
  return types;
}

wire::Description Service::description_of(std::span<const HostedType* const> types) const {
  hosted_.check_running();
  wire::Description description;
  *description.mutable_route() = hosted_.route();
  for (const HostedType* type : types) {
    wire::TypeStatus& status = *description.add_types();
    *status.mutable_type() = type->known.name_on_wire;
    status.set_last_event(type->population->journal.end(detail::event_channel));
    status.set_history(hosted_.history());
    write_statistics(type->population->statistics(), status);
  }
  return description;
}

void Service::describe(const Context& /*context*/, const wire::Query& query,
                       Stream<wire::Description>& call) {
  call.WriteLast(description_of(types_of(query)), {});
}

void Service::deliver(const Context& /*context*/, const wire::Batch& batch, Stream<wire::Receipt>& call) {
  // It goes on while the silo drains, since its successor will not have the replies.
  call.WriteLast(deliveries_.deliver(batch), {});
}

void Service::settle(const Context& context, const wire::Query& query, Stream<wire::Description>& call) {
  const std::vector<const HostedType*> types = types_of(query);
  hosted_.silo().flush();
  hosted_.silo().checkpoint();
  const std::uint64_t forwarded =
      forwarder_ != nullptr ? forwarder_->settle([&] { check_waiting(context); }) : 0;
  hosted_.check_owner();
  wire::Description description = description_of(types);
  description.set_forwarded(forwarded);
  call.WriteLast(description, {});
}

void Service::listen(const Context& context, const wire::Subscription& subscription,
                     Stream<wire::Events>& call) {
  using namespace std::chrono_literals;
  const detail::Journal& journal = hosted_.find(subscription.type()).population->journal;
  std::uint64_t after = subscription.history() == hosted_.history() ? subscription.after() : 0;
  if (after > journal.end(detail::event_channel)) {
    hosted_.check_owner();
    throw Refusal(grpc::INVALID_ARGUMENT,
                  "it has fewer events than this subscriber has heard, so its store has been replaced or "
                  "has lost commits; make a new kw::Cluster");
  }
  wire::Events greeting;
  greeting.set_history(hosted_.history());
  after = std::max(after, journal.trimmed(detail::event_channel));
  greeting.set_first(after + 1);
  require_caller(call.Write(greeting));
  while (true) {
    const std::uint64_t news = hosted_.journals.count();
    const detail::JournalChunks chunks = journal.read(detail::event_channel, after, 1);
    for (const auto& chunk : chunks)
      require_caller(call.Write(events_after(*chunk, std::exchange(after, chunk->last()))));
    // A drain does not wait for the rest, which a successor has, unless there is no store.
    if (chunks.empty() || hosted_.history() == 0) check_waiting(context);
    if (!chunks.empty()) continue;
    hosted_.journals.wait_past(news, 250ms);
  }
}

void Service::snapshot(const Context& /*context*/, const wire::Query& query, Stream<wire::Rows>& call) {
  const std::vector<const HostedType*> types = types_of(query);
  if (types.size() > hosted_.types().size())
    throw Refusal(grpc::INVALID_ARGUMENT, "the query repeats a type");
  std::vector<detail::UntypedGrains> grains;
  grains.reserve(types.size());
  for (const HostedType* type : types) grains.emplace_back(type->population);
  const std::vector<detail::UntypedSnapshot> snapshots = detail::take_snapshots(grains);
  hosted_.check_owner();
  for (std::uint32_t place = 0; place < types.size(); ++place) {
    const detail::UntypedSnapshot& snapshot = snapshots[place];
    const std::size_t key_bytes = types[place]->known.key_bytes();
    const std::size_t state_bytes = types[place]->known.schema.state.size;
    const std::size_t count = snapshot.keys.size_bytes() / key_bytes;
    const std::size_t most = usual_batch_bytes / (key_bytes + state_bytes);
    // A type without grains still has a stamp.
    for (std::size_t first = 0; first < count || first == 0; first += most) {
      wire::Rows rows;
      rows.set_type(place);
      rows.set_stamp(snapshot.stamp.bits);
      rows.set_keys(part_of(snapshot.keys, key_bytes, first, std::min(most, count - first)));
      rows.set_states(part_of(snapshot.states, state_bytes, first, std::min(most, count - first)));
      require_caller(call.Write(rows));
    }
  }
}

}  // namespace kw::cluster
