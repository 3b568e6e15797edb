#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <shared_mutex>
#include <span>
#include <string>
#include <vector>

#include <kernway/providers/provider.hpp>

#include "providers/resident.hpp"

namespace kw::detail {

class DeviceLink;
class DeviceState;
class LinkedQueue;

/// Holds code or a recording that a device made. A reset may empty it. Destroy it without the runtime's lock.
template <class T>
class Slot {
 public:
  explicit Slot(DeviceLink& link) : link_(link) {}
  Slot(const Slot&) = delete;
  Slot& operator=(const Slot&) = delete;
  ~Slot();

  /// It stays as it is for the holder of a Claim on the device.
  [[nodiscard]] T* get() const { return object_; }

 private:
  friend DeviceLink;

  DeviceLink& link_;
  std::atomic<T*> object_ = nullptr;
  std::size_t kernel_count_ = 0;
};

/// Has a resident kernel, which keeps the device's code and executor in place.
class Tenant {
 public:
  /// Asks it to leave. It may be called again.
  virtual void give_notice() noexcept = 0;

 protected:
  friend DeviceLink;

  ~Tenant() = default;

  std::unique_ptr<providers::Resident> resident_;
};

/// The runtime's side of a provider's executor. Executors come and go as the device is closed and opened,
/// while this and its queues stay, and their tickets count on. Any thread may call it at any time, without
/// the runtime's lock, unless a comment says otherwise.
///
/// Calls that need a working device wait for a reset to end, and throw kw::DeviceError if it is lost.
class DeviceLink {
 public:
  explicit DeviceLink(DeviceState& device) : device_(device) {}

  /// Changes when code, recordings or memory from before become invalid, but never under a Claim on the
  /// device.
  [[nodiscard]] std::uint64_t epoch() const { return epoch_; }
  /// For a caller whose Claim is on the device, or on a buffer that has memory there.
  [[nodiscard]] providers::Executor& current() const { return *executor_; }

  DeviceSensors sensors();
  std::optional<DeviceSensors> sensors_if_open();
  providers::Memory allocate(std::uint64_t bytes);
  void release(providers::Memory memory) noexcept;
  /// Loads the module if the slot is empty, gives the dispatch that code, and prepares it.
  void prepare(const providers::Module& module, std::size_t kernel_count, Slot<providers::Code>& slot,
               providers::Dispatch& dispatch);
  /// Loads the module if the slot is empty, and makes the tenant's kernel. The executor is a ResidentHost.
  void settle(const providers::Module& module, std::size_t kernel_count, Slot<providers::Code>& slot,
              std::size_t kernel, const providers::ResidentLayout& layout, providers::Observer& observer,
              Tenant& tenant);
  void release(Tenant& tenant) noexcept;
  /// Leaves the slot empty if the device makes no recordings.
  void record(std::span<const providers::Dispatch> dispatches, Slot<providers::Recording>& slot);
  /// It is never destroyed. Only the holder of a Claim may queue something.
  std::unique_ptr<providers::Queue> create_queue(bool timed);
  bool has_library(providers::Routine routine, DataType type);
  bool read_file(const std::string& path, std::uint64_t offset, providers::Place to, std::uint64_t bytes);

  [[nodiscard]] std::optional<std::int64_t> worker_process_id();
  bool kill_worker() noexcept;
  bool abandon() noexcept;
  void stop();
  /// In the child of a fork, where the threads that held them are gone.
  void forget_pins();

  // The rest is for one thread at a time, which has drained the queues and keeps launches away.

  [[nodiscard]] bool is_open() const { return executor_ != nullptr; }
  /// Takes the place of a closed executor. If this throws, the link is still closed.
  void open(std::unique_ptr<providers::Executor> executor);
  /// Makes launches that are already prepared prepare again.
  void begin_epoch() { ++epoch_; }
  /// Drops all code and recordings, and returns the number of kernels. It does nothing while another thread
  /// is inside the provider, or while there are tenants, to whom it gives notice.
  std::optional<std::uint64_t> try_unload();
  /// Also destroys the executor, which has no memory left.
  std::optional<std::uint64_t> try_close();

 private:
  friend LinkedQueue;
  template <class T>
  friend class Slot;

  /// Keeps the executor, and all that it made, as they are.
  using Pin = std::shared_lock<std::shared_mutex>;

  Pin pin_working();
  std::uint64_t unload();
  /// Returns whether none is left.
  bool evict_tenants();

  template <class T>
  void fill(Slot<T>& slot, std::unique_ptr<T> object, std::size_t kernel_count);
  template <class T>
  std::set<Slot<T>*>& filled();

  DeviceState& device_;
  std::shared_mutex gate_;
  std::unique_ptr<providers::Executor> executor_;
  std::atomic<std::uint64_t> epoch_ = 0;

  /// A change needs the gate alone, or a Pin and the runtime's lock.
  std::vector<LinkedQueue*> queues_;
  std::set<Slot<providers::Code>*> codes_;
  std::set<Slot<providers::Recording>*> recordings_;

  /// A tenant comes under a Pin.
  std::mutex tenants_mutex_;
  std::set<Tenant*> tenants_;
};

}  // namespace kw::detail
