#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "cluster/client/outgoing.hpp"
#include "cluster/client/router.hpp"

namespace kw::cluster {

/// The messages for one shard. It keeps them until the shard has made them durable, and after a restart sends
/// all that it keeps again, in order; their numbers make that harmless. One batch is under way at a time, and
/// the next fills meanwhile. Any thread may use it.
class Link {
 public:
  struct Options {
    std::size_t max_bytes = 0;
    std::chrono::nanoseconds stall_timeout{};
    /// If set, a refusal does not end the link: this hears of each new one, and the link tries again.
    std::function<void(const std::exception_ptr&)> on_refusal{};
    /// A producer's last durable number has risen, or there is more room. It must not call the link.
    std::function<void(const std::string& producer, std::uint64_t number)> on_durable{};
    /// For a shard's link, the batches' `waiting`.
    std::function<std::uint64_t()> count_waiting{};
  };

  Link(Router& router, std::uint32_t shard, Options options);
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  /// The router must be shut first.
  ~Link();

  /// For the promises of asks.
  const std::shared_ptr<detail::Trouble> trouble;

  [[nodiscard]] bool has_room() const { return bytes_ < options_.max_bytes; }
  void throw_if_ended();
  /// These two also throw what has stalled the link for `stall_timeout`.
  void wait_for_room();
  void wait_until_durable(std::uint64_t mark);
  /// A link that has ended takes it too, as if it had come just before.
  void add(const Posting& posting);

  /// Asks the shard to commit all so far at once. Returns a mark for the above.
  std::uint64_t hasten();
  /// Fails the asks that wait, and all later waits.
  void end(const std::exception_ptr& error);

 private:
  using Lock = std::unique_lock<std::mutex>;

  void run();
  [[nodiscard]] bool wants_commit() const;
  void send_next(Lock& lock);
  void note_durable(const wire::Batch& batch, const wire::Receipt& receipt);
  void wait_for(Lock& lock, const std::function<bool()>& is_done);

  Router& router_;
  const std::uint32_t shard_;
  const Options options_;
  const std::uint64_t first_id_ = random_id();
  std::atomic<std::size_t> bytes_ = 0;
  std::atomic<bool> has_ended_ = false;

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable has_progress_;
  std::exception_ptr end_;
  /// Those that are not known to be durable. The first `admitted_` are with the silo of `incarnation_`.
  std::deque<std::shared_ptr<Outgoing>> batches_;
  std::size_t admitted_ = 0;
  std::uint64_t incarnation_ = 0;
  /// The last batch has never been sent, so it can take more.
  bool is_open_ = false;
  /// Since the last hasten().
  bool has_added_ = false;
  /// Counts of batches since the start.
  std::uint64_t durable_ = 0;
  std::uint64_t hastened_ = 0;
  /// The last durable number of each producer of the first batch, as far as it is known.
  std::map<std::string, std::uint64_t> numbers_;
  platform::Thread thread_;
};

}  // namespace kw::cluster
