#include "runtime/device_state.hpp"

#include <utility>

#include "runtime/scheduler.hpp"

namespace kw::detail {
namespace {

// A service that handles its errors through buffers may never synchronize.
constexpr std::size_t max_remembered_failures = 256;

}  // namespace

DeviceState::DeviceState(std::string provider, providers::Provider& source, std::size_t index)
    : provider(std::move(provider)),
      index(index),
      id(this->provider + ":" + std::to_string(index)),
      source_(source) {}

DeviceState& DeviceState::create(std::string provider, providers::Provider& source, std::size_t index) {
  return Scheduler::instance().adopt(
      std::unique_ptr<DeviceState>(new DeviceState(std::move(provider), source, index)));
}

void DeviceState::open() {
  std::call_once(opened_, [this] {
    executor = source_.open(index);
    limits = executor->limits();
    queue = executor->create_queue(true);
  });
}

const providers::Description& DeviceState::description() {
  std::call_once(described_, [this] { description_ = source_.describe(index); });
  return description_;
}

void DeviceState::remember(std::shared_ptr<Failure> failure) {
  const std::lock_guard lock(failures_mutex_);
  std::erase_if(failures_, [](const auto& earlier) { return earlier->acknowledged(); });
  if (failures_.size() < max_remembered_failures) failures_.push_back(std::move(failure));
}

std::shared_ptr<Failure> DeviceState::take_failure() {
  const std::lock_guard lock(failures_mutex_);
  while (!failures_.empty()) {
    std::shared_ptr<Failure> failure = std::move(failures_.front());
    failures_.pop_front();
    if (!failure->acknowledged()) return failure;
  }
  return nullptr;
}

}  // namespace kw::detail
