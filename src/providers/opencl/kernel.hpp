#pragma once

#include <functional>
#include <mutex>
#include <set>

#include "printer/device_abi.hpp"
#include "printer/printer.hpp"
#include "providers/opencl/context.hpp"
#include "providers/printed/kernel_facts.hpp"

namespace kw::providers::opencl {

/// The memory that a queue lends to one launch. What the kernel has no slot for is null.
struct LaunchMemory {
  cl_mem spills = nullptr;
  cl_mem reports = nullptr;
  std::uint64_t report = 0;
  cl_mem print_log = nullptr;
};

/// One compiled kernel. Any thread may use it.
class Kernel {
 public:
  /// Throws kw::UnsupportedError if no launch of it can run.
  Kernel(const Context& context, const printed::KernelFacts& facts, printer::PrintedKernel form,
         cl_program program);

  const printed::KernelFacts& facts;
  const printer::PrintedKernel form;

  /// Throws kw::UnsupportedError if the device cannot run this dispatch.
  void check(const Dispatch& dispatch) const;

  /// As check(), and has the driver do any compiling that it would put off until the launch.
  void prepare(const Dispatch& dispatch) const;

  /// Gives `started` the event of each piece of the grid. If it throws, those pieces still run.
  void enqueue(cl_command_queue queue, const Dispatch& dispatch, const LaunchMemory& memory,
               const std::function<void(Owned<cl_event>)>& started) const;

 private:
  [[nodiscard]] printed::Room group_room() const;
  /// As the driver sees it.
  [[nodiscard]] Size3 started_group(const Size3& group) const;
  void set_argument(cl_uint place, const Dispatch& dispatch, const LaunchMemory& memory,
                    const printer::abi::Launch& launch) const;
  [[nodiscard]] Owned<cl_event> enqueue_piece(cl_command_queue queue, const Dispatch& dispatch,
                                              const LaunchMemory& memory, const printer::abi::Launch& launch,
                                              const Size3& group, const Size3& groups) const;
  void compile_variant(const Size3& group, bool is_wide) const;

  const Context& context_;
  Owned<cl_kernel> handle_;
  Owned<cl_mem> constants_;
  std::uint64_t group_items_ = 0;
  std::uint64_t shared_bytes_ = 0;
  /// The most items whose variables fit on the driver's stack.
  std::uint64_t stacked_items_ = UINT64_MAX;

  /// The arguments belong to the handle, from when they are set until the launch is queued.
  mutable std::mutex mutex_;
  /// What PoCL has compiled it for: a group size, and whether the grid is wide.
  mutable std::set<std::pair<Size3, bool>> variants_;
};

/// Why the kernel's parameters do not fit the device; empty if they do.
std::string objection_to_parameters(const DeviceInfo& device, const ir::Function& function,
                                    const printer::PrintedKernel& form);

}  // namespace kw::providers::opencl
