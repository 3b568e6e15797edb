#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <optional>
#include <span>
#include <string_view>

#include "providers/opencl/device_info.hpp"
#include "providers/opencl/processors.hpp"

namespace kw::providers::opencl {

/// One open device: its handle, its memory and its health. Any thread may use it.
class Context {
 public:
  explicit Context(const DeviceInfo& device);

  const DeviceInfo& device;
  const Driver& driver;
  Processors& processors;

  [[nodiscard]] cl_context handle() const { return context_.get(); }
  /// The stack on which the driver runs one whole group, if that is its way.
  [[nodiscard]] std::optional<std::uint64_t> group_stack_bytes() const { return group_stack_bytes_; }

  template <class Handle>
  [[nodiscard]] Owned<Handle> own(Handle handle) const {
    return Owned<Handle>(handle, Release{&driver});
  }

  [[nodiscard]] Owned<cl_command_queue> create_queue(bool timed) const;
  /// The memory is really there, although drivers like to put that off until its first use.
  [[nodiscard]] Owned<cl_mem> allocate(std::uint64_t bytes) const;
  /// The bytes must outlive every command that uses the result.
  [[nodiscard]] Owned<cl_mem> wrap(std::span<std::byte> bytes) const;
  [[nodiscard]] Owned<cl_mem> allocate_copy_of(std::string_view bytes) const;
  /// Does not wait for the commands of any user's queue.
  void read_now(cl_mem memory, std::uint64_t offset, std::span<std::byte> to) const;

  /// Returns the final status of an event whose queue was flushed. It is negative if the command failed, or
  /// if the device was given up meanwhile.
  [[nodiscard]] cl_int await(cl_event event) const { return opencl::await(device, event, processors, era_); }
  /// Flushes the queue and waits for its commands, as far as await() does.
  cl_int finish(cl_command_queue queue) const;
  [[nodiscard]] bool is_abandoned() const { return processors.era() != era_; }

  /// Throws unless the status is a success. `action` completes "failed to".
  void check(cl_int status, std::string_view action) const {
    if (status != CL_SUCCESS) std::rethrow_exception(error_for(status, action, FailureEffect::not_started));
  }
  /// Also finds out whether the device has survived the error.
  [[nodiscard]] std::exception_ptr error_for(cl_int status, std::string_view action,
                                             FailureEffect effect) const;

  /// Null unless the device is lost.
  [[nodiscard]] std::exception_ptr loss(FailureEffect effect) const;
  void require_alive() const;

 private:
  [[nodiscard]] bool passes_test() const;
  [[nodiscard]] cl_int touch(cl_mem memory) const;
  [[nodiscard]] std::uint64_t measure_stack() const;

  const std::uint64_t era_;
  Owned<cl_context> context_;
  Owned<cl_command_queue> own_queue_;
  Owned<cl_mem> test_memory_;
  std::optional<std::uint64_t> group_stack_bytes_;
  mutable std::atomic<cl_int> cause_of_loss_ = CL_SUCCESS;
};

}  // namespace kw::providers::opencl
