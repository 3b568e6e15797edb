#include "python/arrays/cards.hpp"

#include <map>
#include <mutex>

#include <fmt/format.h>
#include <kernway/runtime/device.hpp>

#include "providers/cuda/context.hpp"
#include "python/arrays/bindings.hpp"
#include "python/arrays/waiting.hpp"
#include "python/core/errors.hpp"
#include "runtime/access.hpp"
#include "runtime/borrowing.hpp"
#include "runtime/device_state.hpp"

namespace kw::python {
namespace {

namespace cuda = providers::cuda;

/// The stream on which arrays change hands. It is apart from the device's, which a reset may destroy.
class Doorway {
 public:
  /// It is never destroyed.
  static const Doorway& of(int card) {
    static std::mutex mutex;
    static auto& all = *new std::map<int, Doorway>;
    static const auto& driver = *new cuda::Driver;
    const std::lock_guard lock(mutex);
    return all.try_emplace(card, driver, card).first->second;
  }

  Doorway(const cuda::Driver& driver, int card) : context(driver, card), stream(context.create_stream()) {}

  void wait() const {
    const cuda::Current current(context);
    context.check(context.driver().stream_synchronize(stream.get()), "wait for another library's stream");
  }

  void copy(cuda::api::Address from, cuda::api::Address to, std::size_t bytes) const {
    const cuda::Current current(context);
    context.check(context.driver().memcpy_on_device(to, from, bytes, stream.get()), "copy memory");
    wait();
  }

  const cuda::Context context;
  const cuda::Owned<cuda::api::Stream> stream;
};

std::uintptr_t stream_of_card(int card) {
  card_state(card);
  const nb::gil_scoped_release unlocked;
  return reinterpret_cast<std::uintptr_t>(Doorway::of(card).stream.get());
}

int card_holding(const UntypedBuffer& buffer) {
  const detail::DeviceState* holder = detail::holder_of(buffer);
  const bool is_card = holder != nullptr && holder->provider == "cuda" && !holder->is_isolated;
  return is_card ? static_cast<int>(holder->index) : no_card;
}

}  // namespace

detail::DeviceState& card_state(int card) {
  const nb::gil_scoped_release unlocked;
  detail::DeviceState& state = *detail::Access::state(Device(fmt::format("cuda:{}", card)));
  if (state.is_isolated) {
    throw UnsupportedError(
        fmt::format("{} runs in an isolated worker, which cannot reach this process's CUDA memory; copy the "
                    "array to the host",
                    state.id));
  }
  state.open();
  return state;
}

std::shared_ptr<void> copy_to_card(const UntypedBuffer& buffer, int card) {
  detail::DeviceState& state = card_state(card);
  if (buffer.size_bytes() == 0) return nullptr;
  return interruptibly([&] {
    const Doorway& doorway = Doorway::of(card);
    const auto block =
        std::make_shared<cuda::Owned<cuda::api::Address>>(doorway.context.allocate(buffer.size_bytes()));
    const auto copy_there = [&](providers::Place from) {
      doorway.copy(from.memory + from.offset, block->get(), buffer.size_bytes());
    };
    if (!detail::read_on_device(buffer, state, copy_there))
      buffer.read_in_place(
          [&](std::span<const std::byte> bytes) { doorway.context.write(bytes, block->get()); });
    return std::shared_ptr<void>(block, reinterpret_cast<void*>(block->get()));
  });
}

void bind_cards(nb::module_& module) {
  module.def("stream_of_card", stream_of_card);
  module.def("wait_for_stream_of_card", [](int card) { run_or_leave([card] { Doorway::of(card).wait(); }); });
  module.def("card_holding", card_holding);
}

}  // namespace kw::python
