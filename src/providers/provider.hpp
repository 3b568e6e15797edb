// What the runtime needs from a kind of device. A provider sees plain data: it knows nothing of buffers'
// histories, events or C++ types, so that one provider can wrap another.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include <kernway/providers/capabilities.hpp>

#include "image/cpu_abi.hpp"
#include "image/image.hpp"
#include "ir/report.hpp"

namespace kw::providers {

using Size3 = std::array<std::uint64_t, 3>;

/// Numbers a device's dispatches from 1, in the order in which they run.
using Ticket = std::uint64_t;

/// One argument, in host memory.
using Binding = image::cpu::Argument;

struct Description {
  std::string name;
  bool usable = false;
  DeviceCapabilities capabilities;
};

/// The runtime refuses a launch past these.
struct Limits {
  std::uint64_t group_items = 0;
  std::uint64_t shared_bytes = 0;
};

/// A module, loaded for one device. It must outlive the dispatches that use it.
class Code {
 public:
  virtual ~Code() = default;
};

struct Outcome {
  enum class Status : std::uint8_t { succeeded, skipped, faulted, out_of_memory };
  Status status = Status::succeeded;
  ir::Fault fault;
  std::chrono::nanoseconds duration{};
};

/// Follows one dispatch. The calls come from any thread, which may be inside submit() or wait().
class Observer {
 public:
  /// Called once, when every earlier dispatch has finished. False skips this one.
  virtual bool starting() noexcept = 0;
  /// Calls may overlap. See image::cpu::Launch::print.
  virtual void print(std::uint64_t site, const std::uint64_t* words) noexcept = 0;
  /// The last use of the observer and of all that the dispatch points to. The ticket completes afterwards.
  virtual void finished(const Outcome& outcome) noexcept = 0;

 protected:
  ~Observer() = default;
};

struct Dispatch {
  const Code* code = nullptr;
  std::size_t kernel = 0;  ///< Its place in the module.
  Size3 items{};           ///< May hold a 0.
  /// All 0 if the kernel cannot observe groups and the provider may cut up the items as it likes.
  Size3 group_size{};
  std::uint64_t dynamic_shared_bytes = 0;
  std::span<const Binding> arguments;
  Observer* observer = nullptr;
};

/// One device and its in-order queue. Calls of submit(), stop() and after_fork() never overlap each other;
/// the rest may be called from any thread at any time.
class Executor {
 public:
  virtual ~Executor() = default;

  [[nodiscard]] virtual Description describe() const = 0;
  [[nodiscard]] virtual Limits limits() const = 0;

  /// Throws kw::Error if the image has nothing that this device can run.
  virtual std::unique_ptr<Code> load(const image::Image& image, std::size_t kernel_count) = 0;

  /// If it throws, nothing was queued.
  virtual Ticket submit(const Dispatch& dispatch) = 0;
  /// Every ticket up to this one has finished.
  [[nodiscard]] virtual Ticket completed() const = 0;
  virtual void wait(Ticket ticket) = 0;

  /// Ends the provider's threads, with the queue empty. Later dispatches run inside submit().
  virtual void stop() = 0;
  /// Called in the child of a fork that was made with the queue empty.
  virtual void after_fork() = 0;
};

}  // namespace kw::providers
