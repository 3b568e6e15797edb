#include "providers/abandonment.hpp"

#include <atomic>
#include <utility>

#include <fmt/format.h>

namespace kw::providers {

void keep_for_good(std::shared_ptr<const void> object) {
  struct Kept {
    std::shared_ptr<const void> object;
    Kept* next;
  };
  // A list, so that leak checkers can still reach it all.
  static std::atomic<Kept*> newest = nullptr;
  auto* const kept = new Kept{std::move(object), nullptr};
  kept->next = newest.exchange(kept);
}

std::exception_ptr abandonment_of(std::string_view device, FailureEffect effect) {
  return std::make_exception_ptr(
      DeviceError(fmt::format("{} was given up, because its driver cannot stop a running kernel", device),
                  FailureClass::device_lost, effect));
}

void refuse_while_running(std::string_view device) {
  throw DeviceError(fmt::format("{} still runs a kernel that could not be stopped; isolate the provider, so "
                                "that such a kernel costs only a worker process",
                                device),
                    FailureClass::device_lost, FailureEffect::not_started);
}

}  // namespace kw::providers
