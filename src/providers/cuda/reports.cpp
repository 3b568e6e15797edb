#include "providers/cuda/reports.hpp"

#include <algorithm>
#include <vector>

#include "printer/device_abi.hpp"
#include "providers/printed/reports.hpp"

namespace kw::providers::cuda {

ReportBoard::ReportBoard(const Context& context, std::size_t count)
    : context_(context),
      reports_(context.allocate(count * sizeof(printer::abi::Report))),
      alarms_(context.allocate_pinned(count * sizeof(std::uint32_t))) {
  context.clear(reports_.get(), count * sizeof(printer::abi::Report));
  std::fill_n(static_cast<std::uint32_t*>(alarms_.get()), count, 0);
  alarms_on_device_ = context.address_on_card(alarms_.get());
}

std::optional<Fault> ReportBoard::collect(std::size_t report, const Size3& items) const {
  std::uint32_t& alarm = static_cast<std::uint32_t*>(alarms_.get())[report];
  if (alarm == 0) return std::nullopt;
  printer::abi::Report content{};
  const api::Address address = reports_.get() + report * sizeof content;
  context_.read(address, std::as_writable_bytes(std::span(&content, 1)));
  context_.clear(address, sizeof content);
  alarm = 0;
  return printed::fault_in(content, items);
}

PrintLog::PrintLog(const Context& context)
    : context_(context),
      memory_(context.allocate(sizeof(printer::abi::PrintLog) +
                               printed::print_log_words * sizeof(std::uint64_t))) {
  reset();
}

void PrintLog::reset() const {
  const printer::abi::PrintLog empty{.capacity = printed::print_log_words};
  context_.write(std::as_bytes(std::span(&empty, 1)), memory_.get());
}

void PrintLog::deliver(const printed::KernelFacts& kernel, Observer& observer) const {
  printer::abi::PrintLog log{};
  context_.read(memory_.get(), std::as_writable_bytes(std::span(&log, 1)));
  std::vector<std::uint64_t> words(printed::words_in(log));
  if (words.empty()) return;
  context_.read(memory_.get() + sizeof log, std::as_writable_bytes(std::span(words)));
  reset();
  printed::deliver_prints(kernel, log, words, observer);
}

}  // namespace kw::providers::cuda
