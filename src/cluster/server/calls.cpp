#include "cluster/server/calls.hpp"

#include <kernway/base/error.hpp>

namespace kw::cluster {
namespace {

constexpr const char* closing_text = "the silo is closing";

std::string_view outcome_name(grpc::StatusCode code) {
  switch (code) {
    case grpc::OK:
      return "ok";
    case grpc::CANCELLED:
      return "cancelled";
    case grpc::UNAUTHENTICATED:
      return "unauthenticated";
    case grpc::NOT_FOUND:
      return "not_found";
    case grpc::FAILED_PRECONDITION:
      return "failed_precondition";
    case grpc::INVALID_ARGUMENT:
      return "invalid_argument";
    case grpc::ABORTED:
      return "aborted";
    default:
      return "unavailable";
  }
}

}  // namespace

Calls::UnderWay::UnderWay(Calls& calls) : calls_(calls) {
  const std::lock_guard lock(calls_.mutex_);
  if (calls_.is_draining_) throw Error(closing_text);
  ++calls_.under_way_;
}

Calls::UnderWay::~UnderWay() {
  const std::lock_guard lock(calls_.mutex_);
  if (--calls_.under_way_ == 0) calls_.has_none_.notify_all();
}

void Calls::count(std::string_view call, grpc::StatusCode outcome) {
  const std::lock_guard lock(mutex_);
  ++ended_[{call, outcome_name(outcome)}];
}

void Calls::count_refused_token() {
  const std::lock_guard lock(mutex_);
  ++refused_tokens_;
}

void Calls::add_metrics(detail::Families& families) const {
  const std::lock_guard lock(mutex_);
  for (const auto& [key, count] : ended_) {
    families.counter("server_calls", "Calls that have ended, by gRPC's status.",
                     {{"call", std::string(key.first)}, {"outcome", std::string(key.second)}},
                     static_cast<double>(count));
  }
  families.gauge("server_active_calls", "Calls under way, with subscriptions.", {}, under_way_);
  families.counter("server_refused_tokens",
                   "Calls and requests for metrics whose token was wrong or missing.", {},
                   static_cast<double>(refused_tokens_));
}

void Calls::begin_draining() {
  const std::lock_guard lock(mutex_);
  is_draining_ = true;
}

void Calls::check_open() const {
  const std::lock_guard lock(mutex_);
  if (is_draining_) throw Error(closing_text);
}

void Calls::wait_for_all(std::chrono::nanoseconds longest) {
  std::unique_lock lock(mutex_);
  has_none_.wait_for(lock, longest, [&] { return under_way_ == 0; });
}

}  // namespace kw::cluster
