#pragma once

#include <span>
#include <vector>

#include "cluster/server/calls.hpp"
#include "cluster/server/delivery.hpp"
#include "cluster/server/forwarder.hpp"

namespace kw::cluster {

/// The calls of silo.proto. They are streams of bytes, so that no request is read before its token has been
/// checked, nor parsed before its cost is known.
class Service final : public grpc::Service {
 public:
  /// `forwarder` is null if there is no other shard.
  Service(Hosted& hosted, Forwarder* forwarder, Calls& calls);

 private:
  using Context = grpc::ServerContext;
  template <class Response>
  using Stream = grpc::ServerReaderWriter<Response, grpc::ByteBuffer>;
  template <class Request, class Response>
  using Handler = void (Service::*)(const Context&, const Request&, Stream<Response>&);

  void describe(const Context& context, const wire::Query& query, Stream<wire::Description>& call);
  void deliver(const Context& context, const wire::Batch& batch, Stream<wire::Receipt>& call);
  void settle(const Context& context, const wire::Query& query, Stream<wire::Description>& call);
  void listen(const Context& context, const wire::Subscription& subscription, Stream<wire::Events>& call);
  void snapshot(const Context& context, const wire::Query& query, Stream<wire::Rows>& call);

  template <class Request, class Response>
  void add(const char* path, Handler<Request, Response> handle);
  template <class Request, class Response>
  grpc::Status serve(const Context& context, Stream<Response>& call, Handler<Request, Response> handle);
  void check_caller(const Context& context) const;
  void check_waiting(const Context& context) const;
  [[nodiscard]] std::vector<const HostedType*> types_of(const wire::Query& query) const;
  [[nodiscard]] wire::Description description_of(std::span<const HostedType* const> types) const;

  Hosted& hosted_;
  Forwarder* const forwarder_;
  Calls& calls_;
  Deliveries deliveries_;
};

}  // namespace kw::cluster
