#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <kernway/providers/capabilities.hpp>
#include <kernway/runtime/argument.hpp>
#include <kernway/runtime/embedded.hpp>
#include <kernway/runtime/event.hpp>
#include <kernway/runtime/launch_shape.hpp>
#include <kernway/runtime/module.hpp>
#include <kernway/runtime/signature.hpp>

namespace kw {

namespace detail {
class DeviceState;
}  // namespace detail

enum class Health : std::uint8_t { healthy, unhealthy };

/// Returns the enumerator's name.
std::string_view to_string(Health health);

/// A handle to something that runs kernels. All handles to one device share its queue, in which launches run
/// in order. Any thread may use it.
class Device {
 public:
  /// The best device.
  Device();
  /// `auto`, a provider such as `cpu`, or an id such as `cpu:0`. Throws kw::Error if there is no such device.
  explicit Device(std::string_view name);

  /// Best first.
  static std::vector<Device> all();

  /// `PROVIDER:INDEX`.
  [[nodiscard]] const std::string& id() const noexcept;
  [[nodiscard]] const std::string& provider() const noexcept;
  /// The maker's name for the hardware.
  [[nodiscard]] const std::string& name() const;
  /// A device is unhealthy when it can run no kernel at all. A fault in a kernel leaves it healthy.
  [[nodiscard]] Health health() const;
  [[nodiscard]] const DeviceCapabilities& capabilities() const;

  /// Queues a kernel of a file that kernway_add_kernels lists, and returns without waiting for it. Argument
  /// types are checked at compile time. A bad shape, or a number that does not fit, throws kw::Error here.
  template <auto kernel, class... Arguments>
  Event launch(const LaunchShape& shape, Arguments&&... arguments) const {
    if constexpr (detail::check_argument_count<detail::parameter_count(kernel), sizeof...(Arguments)>()) {
      return submit(
          detail::kernel_listed_in_kernway_add_kernels<kernel>(), program_of<kernel>, shape,
          detail::to_arguments(decltype(kernel){}, std::make_integer_sequence<int, sizeof...(Arguments)>{},
                               std::forward<Arguments>(arguments)...));
    } else {
      return {};
    }
  }

  template <auto kernel, class... Arguments>
  Event launch(const Extent& items, Arguments&&... arguments) const {
    return launch<kernel>(LaunchShape{.items = items}, std::forward<Arguments>(arguments)...);
  }

  /// Queues a kernel of a kw::Module. Arguments that do not suit its parameters throw kw::Error here. They
  /// are given one by one, or as one std::vector or std::span of kw::Argument.
  template <class... Arguments>
  Event launch(const Kernel& kernel, const LaunchShape& shape, Arguments&&... arguments) const {
    if constexpr (sizeof...(Arguments) == 1 &&
                  (std::is_convertible_v<Arguments, std::span<const Argument>> && ...)) {
      return submit(kernel, shape, arguments...);
    } else if constexpr ((std::is_convertible_v<Arguments, Argument> && ...)) {
      return submit(kernel, shape,
                    std::array<Argument, sizeof...(Arguments)>{std::forward<Arguments>(arguments)...});
    } else {
      static_assert(
          sizeof...(Arguments) == 0,
          "a kernel argument must be a kw::Buffer, a number, an enum or a trivially copyable struct");
      return {};
    }
  }

  template <class... Arguments>
  Event launch(const Kernel& kernel, const Extent& items, Arguments&&... arguments) const {
    return launch(kernel, LaunchShape{.items = items}, std::forward<Arguments>(arguments)...);
  }

  /// Waits for every launch so far. Throws, once, the earliest error whose event nobody has waited for.
  void synchronize() const;

  /// Sends the printf output of later launches to `sink`, one whole call at a time, from any thread. The sink
  /// must not use Kernway. An empty function restores standard output.
  void redirect_printf(std::function<void(std::string_view)> sink) const;

  friend bool operator==(const Device&, const Device&) = default;

 private:
  friend struct detail::Access;

  explicit Device(detail::DeviceState& state) : state_(&state) {}

  Event submit(const detail::EmbeddedKernel& kernel, std::atomic<const detail::Program*>& program,
               const LaunchShape& shape, std::span<const Argument> arguments) const;
  Event submit(const Kernel& kernel, const LaunchShape& shape, std::span<const Argument> arguments) const;

  /// Filled in by the kernel's first launch. Hidden, since two plug-ins may each have a kernel of one name.
  template <auto kernel>
  [[gnu::visibility("hidden")]] static inline std::atomic<const detail::Program*> program_of = nullptr;

  detail::DeviceState* state_;
};

}  // namespace kw
