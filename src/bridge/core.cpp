#include "bridge/core.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "bridge/errand.hpp"
#include "bridge/validation.hpp"
#include "runtime/scheduler.hpp"

namespace kw::detail {
namespace {

// A service that handles its errors through buffers may never synchronize.
constexpr std::size_t max_remembered = 256;

BridgeOptions validated(BridgeOptions options) {
  validate(options);
  return options;
}

}  // namespace

BridgeCore::BridgeCore(BridgeOptions options, std::span<const Device> devices)
    : options(std::move(options)), chain(*this, devices) {}

bool BridgeCore::Remembered::is_news() const {
  return !failure->acknowledged() && !(is_inherited && failure->was_reported());
}

void BridgeCore::remember(std::shared_ptr<Failure> failure, bool is_inherited) {
  const Lock lock = lock_runtime();
  std::erase_if(failures_, [](const Remembered& each) { return !each.is_news(); });
  if (failures_.size() < max_remembered) failures_.push_back({std::move(failure), is_inherited});
}

void BridgeCore::synchronize() {
  std::vector<std::shared_ptr<Errand>> errands;
  Lock lock = lock_runtime();
  for (Route* route = &chain.first(); route != nullptr; route = route->next) {
    errands.insert(errands.end(), route->in_flight.begin(), route->in_flight.end());
  }
  {
    const Unlocked unlocked(lock);
    // Latest first, since one replay then serves a whole chain of launches.
    for (; !errands.empty(); errands.pop_back()) errands.back()->settle();
  }

  std::erase_if(failures_, [](const Remembered& each) { return !each.is_news(); });
  if (failures_.empty()) return;
  const std::shared_ptr<Failure> earliest = failures_.front().failure;
  std::erase_if(failures_,
                [&](const Remembered& each) { return each.failure->error() == earliest->error(); });
  earliest->report(Scheduler::instance().now());
}

BridgeState::BridgeState(const BridgeOptions& options, std::span<const Device> devices)
    : core(std::make_shared<BridgeCore>(validated(options), devices)) {}

BridgeState::~BridgeState() {
  core->monitor.stop();
  for (Route* route = &core->chain.first(); route != nullptr; route = route->next) route->release_queues();
}

}  // namespace kw::detail
