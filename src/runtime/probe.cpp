#include "runtime/probe.hpp"

#include <numeric>
#include <vector>

#include <fmt/format.h>
#include <kernway/runtime/buffer.hpp>
#include <kernway/runtime/device.hpp>

#include "runtime/access.hpp"
#include "runtime/probe_kernel.hpp"

namespace kw::detail {

void probe(DeviceState& device, std::chrono::nanoseconds timeout) {
  // New values each time, so that what an earlier probe left in the same memory cannot pass.
  static constinit std::atomic<std::uint32_t> probes = 0;
  std::vector<std::uint32_t> given(64);
  std::iota(given.begin(), given.end(), ++probes);

  const Queue queue(Access::construct<Device>(device), {.timeout = timeout});
  const DeviceState::Silence silence(device, Access::state(queue)->id);
  Buffer words{given};
  queue.launch<health_probe>(given.size(), words).wait();
  const std::vector<std::uint32_t> found = words.read();
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (found[i] == scramble(given[i], i)) continue;
    throw DeviceError(fmt::format("device {} failed its health check: it computed {} in place of {}",
                                  device.id, found[i], scramble(given[i], i)),
                      FailureClass::transient, FailureEffect::may_have_written);
  }
}

}  // namespace kw::detail
