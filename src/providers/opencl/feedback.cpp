#include "providers/opencl/feedback.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "providers/opencl/exit_guard.hpp"
#include "providers/printed/reports.hpp"

namespace kw::providers::opencl {
namespace {

using printer::abi::PrintLog;
using printer::abi::Report;

// Most launches print less than this. The rest of a log is read only if it is used.
constexpr std::size_t words_read_at_once = 2048;

// Both take a small share of a small device.
std::size_t report_count_for(const DeviceInfo& device) {
  return std::clamp<std::uint64_t>(device.capabilities().global_memory_size / 4096 / sizeof(Report), 16,
                                   1024);
}

std::uint32_t print_words_for(const DeviceInfo& device) {
  return static_cast<std::uint32_t>(
      std::clamp<std::uint64_t>(device.capabilities().global_memory_size / 256 / sizeof(std::uint64_t),
                                words_read_at_once, printed::print_log_words));
}

template <class T>
T copied_from(std::span<const std::byte> bytes) {
  T value;
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

}  // namespace

void StepWriter::write(bool is_work, cl_mem memory, std::uint64_t offset,
                       std::span<const std::byte> from) const {
  add(is_work, [&](cl_event* event) {
    return context.driver->clEnqueueWriteBuffer(queue, memory, CL_FALSE, offset, from.size(), from.data(), 0,
                                                nullptr, event);
  });
}

void StepWriter::read(bool is_work, cl_mem memory, std::uint64_t offset, std::span<std::byte> to) const {
  add(is_work, [&](cl_event* event) {
    return context.driver->clEnqueueReadBuffer(queue, memory, CL_FALSE, offset, to.size(), to.data(), 0,
                                               nullptr, event);
  });
}

void StepWriter::zero(bool is_work, cl_mem memory, std::uint64_t offset, std::uint64_t bytes) const {
  // Drivers fill one pattern at a time, and it must divide both the offset and the size.
  constexpr std::array<char, 16> pattern{};
  const std::size_t size = std::size_t{1} << std::countr_zero(offset | bytes | pattern.size());
  add(is_work, [&](cl_event* event) {
    return context.driver->clEnqueueFillBuffer(queue, memory, pattern.data(), size, offset, bytes, 0, nullptr,
                                               event);
  });
}

PinnedMemory::PinnedMemory(const Context& context, std::size_t bytes) : context_(context) {
  if (context.device.is_cpu()) {
    ordinary_.resize(bytes / sizeof(std::uint64_t));
    bytes_ = std::as_writable_bytes(std::span(ordinary_));
    return;
  }
  queue_ = context.create_queue(false);
  cl_int status = CL_SUCCESS;
  mapped_ = context.own(
      context.driver->clCreateBuffer(context.handle(), CL_MEM_ALLOC_HOST_PTR, bytes, nullptr, &status));
  context.check(status, "pin host memory");
  void* address =
      context.driver->clEnqueueMapBuffer(queue_.get(), mapped_.get(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                         bytes, 0, nullptr, nullptr, &status);
  context.check(status, "pin host memory");
  bytes_ = {static_cast<std::byte*>(address), bytes};
}

PinnedMemory::~PinnedMemory() {
  if (!mapped_ || drivers_are_ending()) return;
  context_.driver->clEnqueueUnmapMemObject(queue_.get(), mapped_.get(), bytes_.data(), 0, nullptr, nullptr);
  context_.driver->clFinish(queue_.get());
}

ReportRing::ReportRing(const Context& context)
    : uses_(report_count_for(context.device)),
      memory_(context.allocate_copy_of(std::string(uses_.size() * sizeof(Report), '\0'))),
      copies_(context, uses_.size() * sizeof(Report)) {}

std::size_t ReportRing::take(Timeline& timeline, const StepWriter& steps) {
  const std::size_t report = std::exchange(next_, (next_ + 1) % uses_.size());
  Use& use = uses_[report];
  timeline.wait(use.ticket);
  if (!use.is_clear) steps.zero(false, memory(), report * sizeof(Report), sizeof(Report));
  // It counts as used until it has been seen to be clear.
  use = {timeline.next_ticket(), false};
  return report;
}

void ReportRing::fetch(std::size_t report, const StepWriter& steps) const {
  steps.read(false, memory(), report * sizeof(Report), copy_of(report));
}

std::optional<Fault> ReportRing::fault_in(std::size_t report, const Size3& items) {
  const auto content = copied_from<Report>(copy_of(report));
  uses_[report].is_clear = content.fault_count == 0 && content.priority == 0;
  return printed::fault_in(content, items);
}

std::span<std::byte> ReportRing::copy_of(std::size_t report) const {
  return copies_.bytes().subspan(report * sizeof(Report), sizeof(Report));
}

PrintBuffer::PrintBuffer(const Context& context)
    : context_(context),
      empty_{.capacity = print_words_for(context.device)},
      memory_(context.allocate(sizeof(PrintLog) + empty_.capacity * sizeof(std::uint64_t))),
      beginning_(context, sizeof(PrintLog) + words_read_at_once * sizeof(std::uint64_t)) {}

void PrintBuffer::take(Timeline& timeline, const StepWriter& steps) {
  timeline.wait(last_user_);
  steps.write(false, memory(), 0, std::as_bytes(std::span(&empty_, 1)));
  last_user_ = timeline.next_ticket();
}

void PrintBuffer::fetch(const StepWriter& steps) const { steps.read(false, memory(), 0, beginning_.bytes()); }

void PrintBuffer::deliver(const printed::KernelFacts& kernel, Observer& observer) const {
  auto log = copied_from<PrintLog>(beginning_.bytes());
  log.capacity = empty_.capacity;
  std::vector<std::uint64_t> words(printed::words_in(log));
  const std::span<std::byte> bytes = std::as_writable_bytes(std::span(words));
  if (words.size() > words_read_at_once) {
    context_.read_now(memory(), sizeof log, bytes);
  } else {
    std::ranges::copy(beginning_.bytes().subspan(sizeof log, bytes.size()), bytes.begin());
  }
  printed::deliver_prints(kernel, log, words, observer);
}

}  // namespace kw::providers::opencl
