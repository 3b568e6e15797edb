#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <kernway/providers/provider.hpp>

#include "runtime/buffer_state.hpp"
#include "runtime/claim.hpp"
#include "runtime/command.hpp"
#include "runtime/device_state.hpp"
#include "runtime/event_state.hpp"
#include "runtime/program.hpp"
#include "runtime/recipe.hpp"

namespace kw::detail {

/// What an event stands for: one dispatch, or those of a replay, from submission to outcome.
class Launch : public Command, public EventState {
 public:
  /// Orders it behind the commands that it conflicts with, brings its buffers, and queues it. If this throws,
  /// no buffer's content has changed.
  static void submit(const std::shared_ptr<Launch>& launch, const QueueLease& lease,
                     std::span<const BufferUse> uses);

  [[nodiscard]] bool ready() override;
  void settle() override { fence.wait(); }
  bool cancel() override;
  /// These two throw the launch's error.
  void wait() override;
  [[nodiscard]] std::chrono::nanoseconds duration() override;
  [[nodiscard]] LaunchReport report() override;

  /// These four are valid once its fence has passed. The failure is null after a success.
  [[nodiscard]] const std::shared_ptr<Failure>& failure() const { return failure_; }
  [[nodiscard]] bool failed_through_its_input() const { return failure_ && failure_->error() != error_; }
  [[nodiscard]] std::chrono::nanoseconds measured_time() const { return duration_; }
  [[nodiscard]] const std::string& library() const { return library_; }
  /// Whether something is known against any of its outputs.
  [[nodiscard]] bool left_bad_output() const;
  [[nodiscard]] Moment submitted() const { return submitted_; }

 protected:
  /// Follows one dispatch.
  class Step final : public providers::Observer {
   public:
    /// `number` is its place in a sequence, from 1, or else 0.
    Step(Launch& launch, const KernelState& kernel, unsigned dimensions, std::size_t number)
        : launch_(launch), kernel_(kernel), dimensions_(dimensions), number_(number) {}

   private:
    bool starting() noexcept override;
    void print(std::uint64_t site, const std::uint64_t* words) noexcept override;
    void finished(const providers::Outcome& outcome) noexcept override;
    [[nodiscard]] std::exception_ptr error_of(const providers::Fault& fault) const;

    Launch& launch_;
    const KernelState& kernel_;
    unsigned dimensions_;
    std::size_t number_;
  };

  /// How a bridge's launches differ.
  struct Terms {
    /// Device::synchronize throws its error.
    bool is_remembered = true;
    /// It can run again, so a failure of the device counts before any other, and spoils all of its output.
    bool is_repeatable = false;
    /// If the device is full, it waits for other threads to let go of their buffers.
    bool waits_for_memory = true;
  };

  Launch(DeviceState& device, std::size_t steps) : device_(device), unfinished_steps_(steps) {}

  [[nodiscard]] DeviceState& device() const { return device_; }

  /// Runs once the buffers are claimed. After false the claim is dropped, and clear_the_way() runs before the
  /// next call.
  virtual bool admit(Lock& lock, std::span<const BufferUse> uses);
  virtual void clear_the_way(Lock& lock);
  /// For the bytes that it writes.
  [[nodiscard]] virtual std::shared_ptr<Recipe> recipe() const { return nullptr; }
  /// The buffers are still claimed.
  virtual void was_queued(Lock& /*lock*/, std::span<const BufferUse> /*uses*/) {}
  /// An observer calls it.
  virtual void has_finished() noexcept {}

  /// Takes the places of the buffers, each of which has memory on the device.
  virtual void bind(Lock& lock, std::span<const BufferUse> uses) = 0;
  /// Hands the dispatches to the provider, and returns the last ticket. If it throws, nothing was queued.
  virtual providers::Ticket issue(providers::Queue& queue) = 0;
  /// For an issue() that could queue only some of its steps.
  void abandon(std::size_t steps, std::exception_ptr error) noexcept;
  void retire() noexcept override { print_sink_.reset(); }

  Terms terms_;
  /// If it is null at submission, the queue or the device chooses.
  std::shared_ptr<const PrintSink> print_sink_;
  /// What clear_the_way() repairs.
  std::optional<Damage> damage_;

 private:
  enum class State : std::uint8_t { queued, finished, settled };

  /// A verdict on bytes that the launch touches.
  struct Input {
    enum class Role : std::uint8_t { read, read_after_writing, overwritten };
    std::shared_ptr<const Verdict> verdict;
    Role role;
    std::size_t output;  ///< That overwrites them.
  };

  static void claim_and_attempt(Lock& lock, Claim::Kind kind, const std::shared_ptr<Launch>& launch,
                                const QueueLease& lease, std::span<const BufferUse> uses);
  static void attempt(Lock& lock, const std::shared_ptr<Launch>& launch, const QueueLease& lease,
                      std::span<const BufferUse> uses);
  Fences gather(QueueState& queue, std::span<const BufferUse> uses);
  void add_input(const std::shared_ptr<const Verdict>& verdict, Input::Role role, std::size_t output);
  void commit(const std::shared_ptr<Launch>& self, std::span<const BufferUse> uses) noexcept;

  [[nodiscard]] bool spoils(const Input& input, const Failure& failure) const;
  /// Null if none is known so far. A lasting one is preferred.
  [[nodiscard]] const Failure* spoiling_failure() const;
  void finish_steps(std::size_t steps) noexcept;
  [[nodiscard]] bool is_launch() const override { return true; }
  bool settle(Fence& missing) override;
  void pass_verdicts();

  DeviceState& device_;
  QueueId queue_id_ = no_queue;
  Moment submitted_ = 0;
  std::vector<std::shared_ptr<const providers::HostMemory>> host_memory_;
  std::vector<Input> inputs_;
  /// One for each use that writes.
  std::vector<Verdict> outputs_;

  std::atomic<std::size_t> unfinished_steps_;
  std::atomic<State> state_ = State::queued;
  bool printed_to_stdout_ = false;
  /// The first of its own.
  std::exception_ptr error_;
  std::exception_ptr abandoned_with_;
  bool leaves_garbage_ = false;
  std::shared_ptr<Failure> failure_;
  std::chrono::nanoseconds duration_{};
  std::string library_;
};

}  // namespace kw::detail
