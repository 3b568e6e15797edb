#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>
#include <string_view>
#include <utility>

#include <grpcpp/support/status.h>

#include "bridge/telemetry/families.hpp"

namespace kw::cluster {

/// Counts a server's calls, and knows when those under way have ended. Any thread may use it.
class Calls {
 public:
  /// A call that the drain waits for.
  class UnderWay {
   public:
    /// Throws kw::Error once the drain has begun.
    explicit UnderWay(Calls& calls);
    UnderWay(const UnderWay&) = delete;
    UnderWay& operator=(const UnderWay&) = delete;
    ~UnderWay();

   private:
    Calls& calls_;
  };

  /// The name must outlive this.
  void count(std::string_view call, grpc::StatusCode outcome);
  void count_refused_token();
  void add_metrics(detail::Families& families) const;

  void begin_draining();
  /// Throws kw::Error once the drain has begun.
  void check_open() const;
  void wait_for_all(std::chrono::nanoseconds longest);

 private:
  mutable std::mutex mutex_;
  std::condition_variable has_none_;
  bool is_draining_ = false;
  std::uint64_t under_way_ = 0;
  std::uint64_t refused_tokens_ = 0;
  /// By call and outcome.
  std::map<std::pair<std::string_view, std::string_view>, std::uint64_t> ended_;
};

}  // namespace kw::cluster
