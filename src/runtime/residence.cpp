#include "runtime/residence.hpp"

#include <cstdio>
#include <mutex>
#include <utility>

#include <fmt/format.h>

#include "ir/report.hpp"
#include "runtime/access.hpp"
#include "runtime/printing.hpp"
#include "runtime/program.hpp"
#include "runtime/stopping.hpp"

namespace kw::detail {

std::string Residence::obstacle_on(const DeviceState& device) {
  if (device.is_isolated) return fmt::format("{} runs in an isolated worker", device.id);
  if (device.provider == "cpu" || device.provider == "cuda") return {};
  return fmt::format("the provider of {} keeps no kernel resident", device.id);
}

Residence::Residence(DeviceState& device, Kernel kernel, const providers::ResidentLayout& layout,
                     std::shared_ptr<const PrintSink> print_sink, std::function<void()> on_notice)
    : device_(device),
      kernel_(std::move(kernel)),
      print_sink_(std::move(print_sink)),
      on_notice_(std::move(on_notice)) {
  if (std::string obstacle = obstacle_on(device); !obstacle.empty()) throw UnsupportedError(obstacle);
  // Or a tenant could be back each time that the reset looks again.
  if (!device.may_clean_up() || !std::unique_lock(device.changing, std::try_to_lock)) {
    throw DeviceError(fmt::format("device {} is being reset or closed", device.id), FailureClass::transient,
                      FailureEffect::not_started);
  }
  device.open();
  if (const Lock lock = lock_runtime(); !print_sink_) print_sink_ = device.print_sink;
  const KernelState& state = *Access::state(kernel_);
  device.call([&] { state.program.settle(device, state.index, layout, *this, *this); });
}

Residence::~Residence() { device_.executor().release(*this); }

void Residence::stop_by_force() const {
  if (!resident_->cancel() && detail::stop_by_force(device_))
    device_.mark_lost("a resident kernel ran past its timeout");
}

void Residence::give_notice() noexcept {
  has_notice_ = true;
  on_notice_();
}

void Residence::print(std::uint64_t site, const std::uint64_t* words) noexcept {
  const std::lock_guard lock(device_.print_mutex);
  try {
    const ir::Op& print = *Access::state(kernel_)->report_sites.at(site);
    const std::string text = ir::format_print(print, {words, print.operands.size()});
    if (print_sink_) return (*print_sink_)(text);
    if (const auto printer = standard_printer.load()) return printer(text);
    std::fwrite(text.data(), 1, text.size(), stdout);
    std::fflush(stdout);
  } catch (...) {  // NOLINT(*-empty-catch): no launch is there to fail.
  }
}

}  // namespace kw::detail
