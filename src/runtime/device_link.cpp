#include "runtime/device_link.hpp"

#include <mutex>
#include <type_traits>
#include <utility>

#include "runtime/device_state.hpp"
#include "runtime/polling.hpp"

namespace kw::detail {

using providers::Observer;
using providers::Ticket;

/// A Claim keeps the inner queue in place for the calls that queue something, and a Pin for the others.
class LinkedQueue final : public providers::Queue {
 public:
  LinkedQueue(DeviceLink& link, bool timed, std::unique_ptr<Queue> inner)
      : timed(timed), link_(link), inner_(std::move(inner)) {}

  const bool timed;

  void attach(std::unique_ptr<Queue> inner) { inner_ = std::move(inner); }
  std::unique_ptr<Queue> detach() {
    earlier_ = last_;
    return std::move(inner_);
  }

  Ticket launch(const providers::Dispatch& dispatch, Observer& observer) override {
    return count(inner_->launch(dispatch, observer));
  }
  Ticket upload(std::span<const std::byte> from, providers::Place to, Observer& observer) override {
    return count(inner_->upload(from, to, observer));
  }
  Ticket download(providers::Place from, std::span<std::byte> to, Observer& observer) override {
    return count(inner_->download(from, to, observer));
  }
  Ticket clear(providers::Place place, std::uint64_t bytes, Observer& observer) override {
    return count(inner_->clear(place, bytes, observer));
  }
  Ticket copy(providers::Executor& owner, providers::Place from, providers::Place to, std::uint64_t bytes,
              Observer& observer) override {
    return count(inner_->copy(owner, from, to, bytes, observer));
  }
  Ticket replay(providers::Recording& recording, std::span<Observer* const> observers) override {
    return count(inner_->replay(recording, observers));
  }

  void follow(Queue& other, Ticket ticket) override {
    const auto& leader = static_cast<LinkedQueue&>(other);
    if (ticket > leader.earlier_) inner_->follow(*leader.inner_, ticket - leader.earlier_);
  }

  bool cancel(Ticket ticket) noexcept override {
    const DeviceLink::Pin pin(link_.gate_);
    return ticket <= earlier_ || !inner_ || inner_->cancel(ticket - earlier_);
  }
  Ticket completed() override {
    const DeviceLink::Pin pin(link_.gate_);
    return earlier_ + (inner_ ? inner_->completed() : 0);
  }
  void wait(Ticket ticket) override {
    const DeviceLink::Pin pin(link_.gate_);
    if (ticket > earlier_) inner_->wait(ticket - earlier_);
  }

 private:
  Ticket count(Ticket inner) { return last_ = earlier_ + inner; }

  DeviceLink& link_;
  std::unique_ptr<Queue> inner_;
  /// The commands of earlier executors, which have all finished.
  Ticket earlier_ = 0;
  Ticket last_ = 0;
};

template <class T>
std::set<Slot<T>*>& DeviceLink::filled() {
  if constexpr (std::is_same_v<T, providers::Code>) {
    return codes_;
  } else {
    return recordings_;
  }
}

template <class T>
void DeviceLink::fill(Slot<T>& slot, std::unique_ptr<T> object, std::size_t kernel_count) {
  const Lock lock = lock_runtime();
  if (!object || !filled<T>().insert(&slot).second) return;
  slot.kernel_count_ = kernel_count;
  slot.object_ = object.release();
}

template <class T>
Slot<T>::~Slot() {
  const DeviceLink::Pin pin(link_.gate_);
  const std::unique_ptr<T> object(object_);
  const Lock lock = lock_runtime();
  link_.filled<T>().erase(this);
}

template class Slot<providers::Code>;
template class Slot<providers::Recording>;

DeviceLink::Pin DeviceLink::pin_working() {
  for (Backoff backoff;; backoff.pause()) {
    if (Pin pin(gate_); executor_ && !device_.is_lost()) return pin;
    if (!device_.is_being_reset()) device_.throw_if_lost();
  }
}

DeviceSensors DeviceLink::sensors() {
  const Pin pin = pin_working();
  return executor_->sensors();
}

std::optional<DeviceSensors> DeviceLink::sensors_if_open() {
  const Pin pin(gate_);
  if (!executor_ || device_.is_lost() || !device_.may_clean_up()) return std::nullopt;
  return executor_->sensors();
}

providers::Memory DeviceLink::allocate(std::uint64_t bytes) {
  const Pin pin = pin_working();
  return executor_->allocate(bytes);
}

void DeviceLink::release(providers::Memory memory) noexcept {
  const Pin pin(gate_);
  executor_->release(memory);
}

void DeviceLink::prepare(const providers::Module& module, std::size_t kernel_count,
                         Slot<providers::Code>& slot, providers::Dispatch& dispatch) {
  const Pin pin = pin_working();
  // No lock is held around the dynamic loader, which could deadlock with it, or with fork.
  if (slot.get() == nullptr) fill(slot, executor_->load(module), kernel_count);
  dispatch.code = slot.get();
  executor_->prepare(dispatch);
}

void DeviceLink::settle(const providers::Module& module, std::size_t kernel_count,
                        Slot<providers::Code>& slot, std::size_t kernel,
                        const providers::ResidentLayout& layout, Observer& observer, Tenant& tenant) {
  const Pin pin = pin_working();
  if (slot.get() == nullptr) fill(slot, executor_->load(module), kernel_count);
  auto resident =
      dynamic_cast<providers::ResidentHost&>(*executor_).make_resident(*slot.get(), kernel, layout, observer);
  const std::lock_guard lock(tenants_mutex_);
  tenants_.insert(&tenant);
  tenant.resident_ = std::move(resident);
}

void DeviceLink::release(Tenant& tenant) noexcept {
  const Pin pin(gate_);
  std::unique_lock lock(tenants_mutex_);
  tenants_.erase(&tenant);
  lock.unlock();
  tenant.resident_->park();
  device_.dispose(std::move(tenant.resident_));
}

bool DeviceLink::evict_tenants() {
  const std::lock_guard lock(tenants_mutex_);
  for (Tenant* tenant : tenants_) {
    tenant->give_notice();
    tenant->resident_->cancel();
  }
  return tenants_.empty();
}

void DeviceLink::forget_pins() {
  std::construct_at(&gate_);
  std::construct_at(&tenants_mutex_);
  std::construct_at(&tenants_);
}

void DeviceLink::record(std::span<const providers::Dispatch> dispatches, Slot<providers::Recording>& slot) {
  const Pin pin = pin_working();
  fill(slot, executor_->record(dispatches), 0);
}

std::unique_ptr<providers::Queue> DeviceLink::create_queue(bool timed) {
  const Pin pin = pin_working();
  auto queue = std::make_unique<LinkedQueue>(*this, timed, executor_->create_queue(timed));
  const Lock lock = lock_runtime();
  queues_.push_back(queue.get());
  return queue;
}

bool DeviceLink::has_library(providers::Routine routine, DataType type) {
  const Pin pin = pin_working();
  return executor_->has_library(routine, type);
}

bool DeviceLink::read_file(const std::string& path, std::uint64_t offset, providers::Place to,
                           std::uint64_t bytes) {
  const Pin pin = pin_working();
  return executor_->read_file(path, offset, to, bytes);
}

std::optional<std::int64_t> DeviceLink::worker_process_id() {
  const Pin pin(gate_);
  return executor_ && device_.may_clean_up() ? executor_->worker_process_id() : std::nullopt;
}

bool DeviceLink::kill_worker() noexcept {
  const Pin pin(gate_);
  return executor_ && executor_->kill_worker();
}

bool DeviceLink::abandon() noexcept {
  const Pin pin(gate_);
  return executor_ && executor_->abandon();
}

void DeviceLink::stop() {
  // A kernel that never ends must not keep the program from ending.
  const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  for (Backoff backoff; !evict_tenants() && std::chrono::steady_clock::now() < limit;) backoff.pause();
  const Pin pin(gate_);
  if (executor_) executor_->stop();
}

void DeviceLink::open(std::unique_ptr<providers::Executor> executor) {
  std::vector<std::unique_ptr<providers::Queue>> inner;
  inner.reserve(queues_.size());
  for (const LinkedQueue* queue : queues_) inner.push_back(executor->create_queue(queue->timed));
  const std::lock_guard alone(gate_);
  for (std::size_t index = 0; index < inner.size(); ++index) queues_[index]->attach(std::move(inner[index]));
  executor_ = std::move(executor);
}

// Under the gate, since a module must outlive its code.
std::uint64_t DeviceLink::unload() {
  std::uint64_t kernels = 0;
  for (auto* slot : std::exchange(recordings_, {})) delete slot->object_.exchange(nullptr);
  for (auto* slot : std::exchange(codes_, {})) {
    kernels += slot->kernel_count_;
    delete slot->object_.exchange(nullptr);
  }
  begin_epoch();
  return kernels;
}

std::optional<std::uint64_t> DeviceLink::try_unload() {
  const std::unique_lock alone(gate_, std::try_to_lock);
  return alone && evict_tenants() ? std::optional(unload()) : std::nullopt;
}

std::optional<std::uint64_t> DeviceLink::try_close() {
  // These end after the gate has opened, since that may be slow.
  std::unique_ptr<providers::Executor> executor;
  std::vector<std::unique_ptr<providers::Queue>> inner;
  const std::unique_lock alone(gate_, std::try_to_lock);
  if (!alone || !evict_tenants()) return std::nullopt;
  inner.reserve(queues_.size());
  for (LinkedQueue* queue : queues_) inner.push_back(queue->detach());
  executor = std::move(executor_);
  return unload();
}

}  // namespace kw::detail
