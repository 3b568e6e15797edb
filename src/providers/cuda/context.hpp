#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <kernway/base/error.hpp>

#include "providers/cuda/driver.hpp"

namespace kw::providers::cuda {

class Context;

/// Makes a context current for a scope, and then gives the thread its own back.
class Current {
 public:
  explicit Current(const Context& context);
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current();

 private:
  const Driver& driver_;
  bool pushed_;
  api::CaptureMode callers_mode_ = api::CaptureMode::relaxed;
  bool exchanged_;
};

bool is_abandoned(const Context& context);
Parking& parking_of(const Context& context);

/// Owns one of the driver's objects. Beside a runaway kernel, destroying it could block for ever.
template <class Handle>
class Owned {
 public:
  using Destroy = api::Result (*)(Handle);

  Owned() = default;
  Owned(const Context& context, Handle handle, Destroy destroy)
      : context_(&context), handle_(handle), destroy_(destroy) {}
  Owned(Owned&& other) noexcept { *this = std::move(other); }
  Owned& operator=(Owned&& other) noexcept {
    std::swap(context_, other.context_);
    std::swap(handle_, other.handle_);
    std::swap(destroy_, other.destroy_);
    return *this;
  }
  ~Owned() {
    if (handle_ == Handle{} || is_abandoned(*context_)) return;
    const Parking::Hold hold(parking_of(*context_));
    const Current current(*context_);
    destroy_(handle_);
  }

  [[nodiscard]] Handle get() const { return handle_; }
  Handle release() { return std::exchange(handle_, Handle{}); }

 private:
  const Context* context_ = nullptr;
  Handle handle_{};
  Destroy destroy_ = nullptr;
};

/// A device's primary context, which other libraries in the process share. So it is never reset, and its
/// flags stay as they are. Any thread may use it.
class Context {
 public:
  Context(const Driver& driver, std::size_t index);

  [[nodiscard]] const Driver& driver() const { return driver_; }
  [[nodiscard]] api::Device device() const { return device_; }
  [[nodiscard]] api::Context handle() const { return primary_.handle; }
  /// As messages name the device.
  [[nodiscard]] const std::string& name() const { return name_; }

  /// Throws "cuda:0 cannot ACTION: ..." unless the result is success. A sticky error loses the device.
  void check(api::Result result, std::string_view action,
             FailureEffect effect = FailureEffect::not_started) const {
    if (result != api::Result::success) fail(result, action, effect);
  }

  /// The first reason stays.
  void lose(api::Result reason) const;
  [[nodiscard]] bool is_lost() const { return loss_.load() != api::Result::success || is_abandoned_; }
  [[nodiscard]] std::exception_ptr loss(FailureEffect effect) const;
  void throw_if_lost() const {
    if (is_lost()) std::rethrow_exception(loss(FailureEffect::not_started));
  }

  /// Loses the device, and keeps all its objects for good. Returns the streams that may still be busy.
  std::set<api::Stream> abandon() const;
  friend bool is_abandoned(const Context& context);
  /// The streams that run users' kernels.
  void add_stream(api::Stream stream) const;
  void remove_stream(api::Stream stream) const;

  /// Calls `make(&handle, arguments...)` with the context current, and resident kernels parked.
  template <class Handle, class... Parameters, class... Arguments>
  Owned<Handle> create(std::string_view action, api::Result (*make)(Handle*, Parameters...),
                       typename Owned<Handle>::Destroy destroy, Arguments... arguments) const {
    throw_if_lost();
    const Parking::Hold hold(driver_.parking);
    const Current current(*this);
    Handle handle{};
    check(make(&handle, arguments...), action);
    return {*this, handle, destroy};
  }

  [[nodiscard]] Owned<api::Address> allocate(std::uint64_t bytes) const;
  /// Host memory that is pinned, and that kernels can address.
  [[nodiscard]] Owned<void*> allocate_pinned(std::size_t bytes) const;
  [[nodiscard]] api::Address address_on_card(void* pinned) const;
  [[nodiscard]] Owned<api::Stream> create_stream() const;

  /// These finish before they return, and wait for no queue.
  void read(api::Address from, std::span<std::byte> to) const;
  void write(std::span<const std::byte> from, api::Address to) const;
  void clear(api::Address place, std::size_t bytes) const;
  [[nodiscard]] Owned<api::Address> copy_of(std::span<const std::byte> bytes) const;

 private:
  struct Primary {
    explicit Primary(const Context& context);
    Primary(const Primary&) = delete;
    Primary& operator=(const Primary&) = delete;
    ~Primary();

    const Context& owner;
    api::Context handle = nullptr;
  };

  [[noreturn]] void fail(api::Result result, std::string_view action, FailureEffect effect) const;

  const Driver& driver_;
  const api::Device device_;
  const std::string name_;
  mutable std::atomic<api::Result> loss_ = api::Result::success;
  mutable std::atomic<bool> is_abandoned_ = false;
  mutable std::mutex streams_mutex_;
  mutable std::set<api::Stream> streams_;
  const Primary primary_;
  const Owned<api::Stream> side_stream_;
};

}  // namespace kw::providers::cuda
