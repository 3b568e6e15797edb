#pragma once

#include <atomic>
#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <kernway/runtime/module.hpp>

#include <kernway/providers/provider.hpp>
#include "ir/module.hpp"
#include "ir/requirements.hpp"
#include "providers/compiled_module.hpp"
#include "runtime/device_link.hpp"

namespace kw::detail {

class DeviceState;

struct KernelState {
  const Program& program;
  std::size_t index;
  const ir::Function& function;
  ir::Requirements requirements;
  std::vector<const ir::Op*> report_sites;
};

/// One compiled file: its image, its parsed IR, and its code on each device that has run it. Any thread may
/// use it.
class Program : public std::enable_shared_from_this<Program> {
 public:
  /// Throws kw::Error if the bytes are no image.
  explicit Program(std::string bytes);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  [[nodiscard]] std::string_view bytes() const { return compiled_.image(); }
  [[nodiscard]] const ir::Module& module() const { return compiled_.kernels(); }
  [[nodiscard]] std::size_t kernel_count() const { return kernels_.size(); }
  [[nodiscard]] const std::vector<image::RefusedKernel>& refused() const { return compiled_.refused(); }
  [[nodiscard]] Kernel kernel(std::size_t index) const;

  /// The buffer of a parameter that is a variable. All kernels that use the variable share it.
  [[nodiscard]] const UntypedBuffer& variable(const ir::Parameter& parameter) const {
    return variables_.at(parameter.variable);
  }

  /// For a program that is never destroyed, so that launches need not count its owners.
  [[nodiscard]] Kernel unowned_kernel(std::size_t index) const;

  /// Gives the dispatch its code, which is loaded on first use, and prepares it. The device has been opened.
  void prepare(DeviceState& device, providers::Dispatch& dispatch) const;
  /// The same for a kernel that stays.
  void settle(DeviceState& device, std::size_t kernel, const providers::ResidentLayout& layout,
              providers::Observer& observer, Tenant& tenant) const;

 private:
  struct Loaded {
    DeviceState* device;
    std::unique_ptr<Slot<providers::Code>> code;
    Loaded* next;
  };

  Slot<providers::Code>& code_for(DeviceState& device) const;

  const providers::CompiledModule compiled_;
  std::vector<KernelState> kernels_;
  std::map<std::string, UntypedBuffer> variables_;
  /// A list that only grows, so that launches search it without a lock.
  mutable std::atomic<Loaded*> loaded_ = nullptr;
};

}  // namespace kw::detail
