#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <numeric>
#include <thread>
#include <vector>

#include "batching_kernels.hpp"
#include "bridge/steering.hpp"
#include "runtime/access.hpp"
#include "support.hpp"

using Values = std::vector<std::uint32_t>;

inline Values ascending(std::size_t count, std::uint32_t first = 0) {
  Values values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

inline kw::Bridge bridge_over(const std::vector<kw::Device>& devices,
                              const kw::BridgeOptions& options = chain_of({})) {
  return kw::detail::bridge_over(devices, options);
}

/// The test's timeout ends a wait in vain.
template <class Condition>
void await(const Condition& condition) {
  while (!condition()) std::this_thread::sleep_for(std::chrono::microseconds(200));
}

/// Holds up whoever passes it, until it is opened.
class Gate {
 public:
  void pass() const {
    state_->is_reached = true;
    await([&] { return state_->is_open.load(); });
  }
  void wait_for_arrival() const {
    await([&] { return state_->is_reached.load(); });
  }
  void open() const { state_->is_open = true; }

 private:
  struct State {
    std::atomic<bool> is_reached = false;
    std::atomic<bool> is_open = false;
  };
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

/// Ends its faults with its scope.
struct FaultPlan {
  explicit FaultPlan(std::string_view plan) { kw::inject_faults(plan); }
  FaultPlan(const FaultPlan&) = delete;
  FaultPlan& operator=(const FaultPlan&) = delete;
  ~FaultPlan() { kw::inject_faults(""); }
};
