#pragma once

#include <atomic>
#include <functional>
#include <string_view>
#include <vector>

#include "cluster/server/delivery.hpp"
#include "cluster/server/forwarder.hpp"

namespace kw::cluster {

/// Whether the value of an Authorization header lets the caller in. Its time does not tell how near it came.
bool is_authorized(std::string_view header, const std::string& token);

/// The calls of silo.proto. They are streamed, so that no request is read before its token has been checked.
class Service final : public wire::Silo::StreamedService {
 public:
  /// `forwarder` is null if there is no other shard.
  Service(Hosted& hosted, Forwarder* forwarder)
      : hosted_(hosted), forwarder_(forwarder), deliveries_(hosted) {}

  /// Ends the calls that would wait for others.
  void begin_draining();

 private:
  template <class Request, class Response>
  using Unary = grpc::ServerUnaryStreamer<Request, Response>;
  template <class Request, class Response>
  using Split = grpc::ServerSplitStreamer<Request, Response>;

  grpc::Status StreamedDescribe(grpc::ServerContext* context,
                                Unary<wire::Query, wire::Description>* call) override;
  grpc::Status StreamedDeliver(grpc::ServerContext* context,
                               Unary<wire::Batch, wire::Receipt>* call) override;
  grpc::Status StreamedSettle(grpc::ServerContext* context,
                              Unary<wire::Query, wire::Description>* call) override;
  grpc::Status StreamedListen(grpc::ServerContext* context,
                              Split<wire::Subscription, wire::Events>* call) override;
  grpc::Status StreamedSnapshot(grpc::ServerContext* context, Split<wire::Query, wire::Rows>* call) override;

  template <class Request, class Call, class Handle>
  grpc::Status serve(grpc::ServerContext& context, Call& call, const Handle& handle);
  [[nodiscard]] std::vector<const HostedType*> types_of(const wire::Query& query) const;
  [[nodiscard]] wire::Description describe(std::span<const HostedType* const> types) const;
  void check_waiting(const grpc::ServerContext& context) const;

  Hosted& hosted_;
  Forwarder* const forwarder_;
  Deliveries deliveries_;
  std::atomic<bool> is_draining_ = false;
};

}  // namespace kw::cluster
