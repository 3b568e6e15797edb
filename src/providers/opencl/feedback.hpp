// What kernels hand back: reports of failed checks, and prints. A read is queued right behind the kernel, so
// the answer is on the host by the time that the launch has finished.
#pragma once

#include <optional>
#include <vector>

#include "printer/device_abi.hpp"
#include "providers/opencl/timeline.hpp"
#include "providers/printed/kernel_facts.hpp"

namespace kw::providers::opencl {

/// Queues the steps of one command.
struct StepWriter {
  const Context& context;
  cl_command_queue queue;
  Command& command;

  /// `enqueue` is given the place for the event, and returns a status.
  template <class Enqueue>
  void add(bool is_work, Enqueue&& enqueue) const {
    cl_event event = nullptr;
    context.check(enqueue(&event), command.action);
    command.steps.push_back({context.own(event), is_work});
  }

  void write(bool is_work, cl_mem memory, std::uint64_t offset, std::span<const std::byte> from) const;
  void read(bool is_work, cl_mem memory, std::uint64_t offset, std::span<std::byte> to) const;
  void zero(bool is_work, cl_mem memory, std::uint64_t offset, std::uint64_t bytes) const;
};

/// Host memory that a device writes to without the host's help. A read into ordinary memory may block.
class PinnedMemory {
 public:
  PinnedMemory(const Context& context, std::size_t bytes);
  PinnedMemory(const PinnedMemory&) = delete;
  PinnedMemory& operator=(const PinnedMemory&) = delete;
  ~PinnedMemory();

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }

 private:
  const Context& context_;
  std::vector<std::uint64_t> ordinary_;  ///< On a CPU.
  Owned<cl_command_queue> queue_;
  Owned<cl_mem> mapped_;
  std::span<std::byte> bytes_;
};

/// A report for each checked launch in flight.
class ReportRing {
 public:
  explicit ReportRing(const Context& context);

  [[nodiscard]] cl_mem memory() const { return memory_.get(); }
  /// Returns a cleared report, and waits if all are in use.
  std::size_t take(Timeline& timeline, const StepWriter& steps);

  void fetch(std::size_t report, const StepWriter& steps) const;
  std::optional<Fault> fault_in(std::size_t report, const Size3& items);

 private:
  struct Use {
    Ticket ticket = 0;
    bool is_clear = true;
  };

  [[nodiscard]] std::span<std::byte> copy_of(std::size_t report) const;

  std::vector<Use> uses_;
  std::size_t next_ = 0;
  Owned<cl_mem> memory_;
  PinnedMemory copies_;
};

/// The prints of one launch at a time.
class PrintBuffer {
 public:
  explicit PrintBuffer(const Context& context);

  [[nodiscard]] cl_mem memory() const { return memory_.get(); }
  /// Empties it, once the launch that last used it has finished.
  void take(Timeline& timeline, const StepWriter& steps);
  void fetch(const StepWriter& steps) const;
  void deliver(const printed::KernelFacts& kernel, Observer& observer) const;

 private:
  const Context& context_;
  const printer::abi::PrintLog empty_;
  Ticket last_user_ = 0;
  Owned<cl_mem> memory_;
  PinnedMemory beginning_;
};

}  // namespace kw::providers::opencl
