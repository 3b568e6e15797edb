#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <future>
#include <memory>
#include <optional>
#include <vector>

#include "grains/outputs.hpp"
#include "grains/post/parcel.hpp"
#include "grains/store/store.hpp"

namespace kw::detail {

class Engine;

/// Decides when to commit, and keeps the outputs that must wait for that. A checkpoint is captured between
/// rounds, and written on another thread while rounds go on. One that fails is kept and written again before
/// the next is captured. For the silo's thread; without a store it does nothing.
class Checkpoints {
 public:
  explicit Checkpoints(Engine& engine);

  void note_change();
  /// The next one does not wait for its interval.
  void hasten() { due_ = SteadyTime(); }
  /// Takes those of the outputs that the options deliver after a commit.
  void hold_for_commit(Outputs& outputs);
  /// Released once all changes so far are durable.
  void release_after_commit(std::shared_ptr<Promise> promise);
  /// Released once all outputs so far are delivered.
  void release_after_delivery(std::shared_ptr<Promise> promise);

  /// Notes a commit that has ended, and begins one that is due. If `is_urgent`, held events wait no longer.
  void tend(bool is_urgent);
  /// When tend() has something to do, unless the silo is woken before.
  [[nodiscard]] SteadyTime next_due() const;
  /// Returns when all changes so far are durable. Throws kw::StoreError.
  void commit_now();
  /// Waits for a commit under way, and fails what is still held.
  void abandon(const std::exception_ptr& error);

  [[nodiscard]] std::int64_t outputs_held() const { return held_.size() + (job_ ? job_->outputs.size() : 0); }
  /// Of the last commit, if that failed.
  [[nodiscard]] const std::exception_ptr& error() const { return error_; }

  /// Any thread may read these.
  std::atomic<std::uint64_t> commits = 0;
  std::atomic<std::uint64_t> failed_commits = 0;
  std::atomic<std::uint64_t> commit_nanoseconds = 0;

 private:
  struct Job {
    Checkpoint checkpoint;
    std::vector<ProducerMark> marks;
    Outputs outputs;
  };

  bool is_prepared(SteadyTime now);
  void begin_next();
  Job capture();
  void write(Checkpoint& checkpoint);
  void finish();

  Engine& engine_;
  const StoreOptions* options_;
  /// Of the first change that no checkpoint has captured, plus the interval.
  std::optional<SteadyTime> due_;
  /// When a checkpoint stops waiting for Population::prepare_capture.
  std::optional<SteadyTime> preparing_until_;
  Outputs held_;

  std::optional<Job> job_;
  std::exception_ptr error_;
  SteadyTime retry_due_;
  std::atomic<bool> is_written_ = false;
  std::future<void> writing_;
};

}  // namespace kw::detail
