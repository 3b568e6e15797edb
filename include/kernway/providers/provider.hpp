// What the runtime needs from a kind of device. A provider sees plain data: it knows nothing of buffers'
// histories, events or C++ types, so one provider can wrap another. A plug-in needs this header and no
// library.
//
// A call that fails throws kw::DeviceError, kw::OutOfMemoryError or kw::UnsupportedError, and has then queued
// nothing. Any thread may call anything at any time, unless a comment says otherwise.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <kernway/base/error.hpp>
#include <kernway/providers/capabilities.hpp>

namespace kw::providers {

/// Rises whenever a plug-in must be rebuilt.
inline constexpr std::uint32_t interface_version = 2;

using Size3 = std::array<std::uint64_t, 3>;

/// Numbers a queue's commands from 1, in the order in which they run.
using Ticket = std::uint64_t;

/// A block that Executor::allocate returned: an address or a handle, never 0. On a device that uses host
/// memory, a host address.
using Memory = std::uint64_t;

struct Place {
  Memory memory = 0;
  std::uint64_t offset = 0;  ///< In bytes.
};

/// One argument of a kernel: a buffer, or a value.
struct Binding {
  Place place;  ///< Of a buffer's first element. Its memory is 0 if the buffer or the launch is empty.
  std::uint64_t length = 0;          ///< A buffer's elements.
  std::span<const std::byte> value;  ///< Aligned for its type.
};

struct Description {
  std::string name;
  DeviceCapabilities capabilities;
  /// Why it can run no kernel at all; empty if it can.
  std::string defect;
  /// It has memory of its own, as a card has.
  bool is_discrete = false;
  /// The same for one piece of hardware under every provider, such as its PCI address. May be empty.
  std::string hardware_id;
};

/// The runtime refuses a launch past these.
struct Limits {
  std::uint64_t group_items = 0;
  std::uint64_t shared_bytes = 0;
  /// Whether it honours Dispatch::window, as Module::run_on_host does. Streams need that.
  bool runs_windows = false;
};

/// A failed check, as the kernel's code reports it. The runtime makes the message.
struct Fault {
  std::uint64_t site = 0;
  std::int64_t index = 0;
  std::uint64_t count = 0;
  Size3 item{};
};

struct Outcome {
  bool skipped = false;  ///< Observer::starting said so.
  std::optional<Fault> fault;
  /// A kw::DeviceError. When a device is lost, every unfinished command ends with one.
  std::exception_ptr error;
  /// How long the command ran, on a timed queue.
  std::chrono::nanoseconds duration{};
  /// Queue::cancel stopped a kernel that was executing.
  bool interrupted = false;
  /// Executor::abandon ended the command, and the device may still read the host memory of an upload.
  bool abandoned = false;
  /// The vendor's library that ran in the kernel's place, if any.
  std::string library{};
};

/// Work for which the algorithms have one kernel that a provider may recognise, and hand to a library.
enum class Routine : std::uint8_t { matrix_product, fourier_transform };

/// Follows one command. The calls come in the queue's order, from any thread, which may be inside a call of
/// the queue. They may be put off until someone calls Queue::completed or Queue::wait. They never call the
/// provider.
class Observer {
 public:
  /// A provider that can still skip a command once all earlier ones have finished asks this first. False
  /// means that the command's input is spoilt, so its result is of no use.
  virtual bool starting() noexcept = 0;
  /// One executed printf, with a word for each of the site's operands. Calls may overlap.
  virtual void print(std::uint64_t site, const std::uint64_t* words) noexcept = 0;
  /// The last use of the observer and of all that the command points to. The ticket completes afterwards.
  virtual void finished(const Outcome& outcome) noexcept = 0;

 protected:
  ~Observer() = default;
};

/// A module, loaded for one device. It outlives the commands that use it.
class Code {
 public:
  virtual ~Code() = default;
};

/// The items of a grid whose ids along one dimension are from `first` up to `end`; at least one. Along later
/// dimensions the grid has one group, or one item if the group size is open. If the kernel observes groups, a
/// window holds whole ones.
struct Window {
  std::size_t dimension = 0;
  std::uint64_t first = 0;
  std::uint64_t end = 0;
};

struct Dispatch {
  const Code* code = nullptr;
  std::size_t kernel = 0;  ///< Its place in the module.
  Size3 items{};           ///< May hold a 0.
  /// All 0 if the kernel cannot observe groups and the provider may cut up the items as it likes.
  Size3 group_size{};
  std::uint64_t dynamic_shared_bytes = 0;
  std::span<const Binding> arguments;  ///< One for each parameter.
  /// Only these items run, and they see the ids and sizes of the whole grid. Of a buffer, only what they
  /// access may exist, with 2 KiB on either side that may be read. Its place is still that of its first
  /// element, so the offset may have wrapped below 0.
  std::optional<Window> window{};

  [[nodiscard]] Size3 items_to_run() const {
    Size3 some = items;
    if (window) some.at(window->dimension) = window->end - window->first;
    return some;
  }
};

/// The compiled kernels of one source file. The runtime makes it, and keeps it while its Code exists.
class Module {
 public:
  /// All of it as bytes, which kw::Module::from_image accepts.
  [[nodiscard]] virtual std::string_view image() const = 0;
  /// The lowered kernels in the IR's text form, whose first line gives its version.
  [[nodiscard]] virtual std::string_view ir() const = 0;
  /// Runs the module's CPU code on the calling thread, for a device whose memory the host can address. Each
  /// Memory must be a host address. Only the observer's print() is called.
  virtual Outcome run_on_host(const Dispatch& dispatch, Observer& observer) const = 0;

 protected:
  ~Module() = default;
};

/// Dispatches that a device has prepared to run many times. It outlives its replays.
class Recording {
 public:
  virtual ~Recording() = default;
};

class Executor;

/// Runs its commands in order. Calls that queue something never overlap on one queue, and may wait for room.
/// What a command points to stays valid until its observer has heard that it finished. A queue is empty when
/// it is destroyed.
class Queue {
 public:
  virtual ~Queue() = default;

  virtual Ticket launch(const Dispatch& dispatch, Observer& observer) = 0;

  /// These four are never called on a device that uses host memory, and never with 0 bytes.
  virtual Ticket upload(std::span<const std::byte> from, Place to, Observer& observer) = 0;
  virtual Ticket download(Place from, std::span<std::byte> to, Observer& observer) = 0;
  virtual Ticket clear(Place place, std::uint64_t bytes, Observer& observer) = 0;
  /// `owner` holds `from`. It is this queue's device, or one that the device reaches.
  virtual Ticket copy(Executor& owner, Place from, Place to, std::uint64_t bytes, Observer& observer) = 0;

  /// Runs what this queue's device recorded, with a ticket and an observer for each dispatch, and returns the
  /// last ticket. Replays of one recording may be queued behind each other, but only on one queue at a time.
  virtual Ticket replay(Recording& /*recording*/, std::span<Observer* const> /*observers*/) {
    throw UnsupportedError("this device makes no recordings");
  }

  /// Holds later commands back until that ticket of another queue of this device has finished.
  virtual void follow(Queue& other, Ticket ticket) { other.wait(ticket); }

  /// Asks that the launch with this ticket end soon, with a kw::CancelledError unless it is already over.
  /// Returns false if the provider cannot promise that. It does not wait.
  virtual bool cancel(Ticket /*ticket*/) noexcept { return false; }

  /// Every ticket up to this one has finished. Like wait(), it never throws: failures go to the observers.
  [[nodiscard]] virtual Ticket completed() = 0;
  virtual void wait(Ticket ticket) = 0;
};

/// One open device. It outlives all that it makes.
class Executor {
 public:
  virtual ~Executor() = default;

  [[nodiscard]] virtual Limits limits() const = 0;
  [[nodiscard]] virtual DeviceSensors sensors() { return {}; }

  /// Whether kernels work on the host's copy of a buffer, so that nothing is allocated or copied.
  [[nodiscard]] virtual bool uses_host_memory() const { return false; }
  /// Whether Queue::copy can read from that device, which is of the same provider.
  [[nodiscard]] virtual bool reaches(const Executor& /*peer*/) const { return false; }

  /// `bytes` is a multiple of 256, and the block is aligned to 256 or more. Its content is undefined.
  virtual Memory allocate(std::uint64_t bytes) = 0;
  /// Every command that uses the block has run. Its observer may not have heard so yet, if a command of
  /// another queue that followed it has finished.
  virtual void release(Memory memory) noexcept = 0;

  virtual std::unique_ptr<Code> load(const Module& module) = 0;
  /// Does the slow work of a dispatch, such as compiling its kernel, and throws if the device cannot run it.
  /// The runtime calls it before each launch, but only once for all replays of a dispatch, with no lock held
  /// and before the arguments have places.
  virtual void prepare(const Dispatch& /*dispatch*/) {}
  /// Null if the device has nothing cheaper than launching them one by one. It copies what it needs. The code
  /// outlives the recording. The memory may not, but the recording is then never replayed again.
  virtual std::unique_ptr<Recording> record(std::span<const Dispatch> /*dispatches*/) { return nullptr; }

  virtual std::unique_ptr<Queue> create_queue(bool timed) = 0;

  /// Whether a library would run that routine's kernel for inputs of this type. It may be slow, as prepare()
  /// may. If so, the algorithms launch that kernel in place of faster ones.
  virtual bool has_library(Routine /*routine*/, DataType /*type*/) { return false; }

  /// Reads part of a file straight into device memory that no command is using, and waits for it. Returns
  /// false if the device has no way around the host, and throws kw::UnsupportedError if it can say why it
  /// cannot take that way now. The memory's content is then undefined.
  virtual bool read_file(const std::string& /*path*/, std::uint64_t /*offset*/, Place /*to*/,
                         std::uint64_t /*bytes*/) {
    return false;
  }

  /// The process in which the device runs, if that is not this one. Throws, without waiting, once it has
  /// ended.
  [[nodiscard]] virtual std::optional<std::int64_t> worker_process_id() const { return std::nullopt; }
  /// Ends that process at once, so that the device is lost. Returns false if there is none.
  virtual bool kill_worker() noexcept { return false; }
  /// The last resort against a kernel that cannot be stopped. The device is lost, waits return, and what the
  /// kernel or a queued copy can still touch is never freed. Returns false if the provider cannot do that.
  virtual bool abandon() noexcept { return false; }

  /// Called at exit, with the queues empty. Ends the provider's threads; later commands must still run or
  /// throw.
  virtual void stop() {}
  /// Called in the child of a fork that was made with the queues empty. Returns whether the device works
  /// there. If not, the child calls and destroys nothing more of this provider.
  virtual bool after_fork() { return false; }
};

/// A kind of device. It is never destroyed, and it opens vendor libraries no sooner than device_count().
class Provider {
 public:
  virtual ~Provider() = default;

  /// Called once, before the others. If there is no device it throws kw::Error, saying why and what to
  /// install.
  [[nodiscard]] virtual std::size_t device_count() = 0;
  /// Called at most once for each device. It should not leave the device open.
  [[nodiscard]] virtual Description describe(std::size_t index) = 0;
  /// Called again after a loss or a reset, once the device's earlier executor has been destroyed.
  virtual std::unique_ptr<Executor> open(std::size_t index) = 0;

  /// Whether the child of a fork may describe and open devices that its parent had only counted.
  [[nodiscard]] virtual bool survives_fork() const { return false; }
};

}  // namespace kw::providers
