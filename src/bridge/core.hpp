#pragma once

#include <deque>
#include <memory>

#include "bridge/routing/chain.hpp"
#include "bridge/routing/monitor.hpp"
#include "bridge/telemetry.hpp"
#include "runtime/failure.hpp"

namespace kw::detail {

/// What a bridge's launches need in order to recover, which they may do after the last kw::Bridge is gone.
class BridgeCore : public std::enable_shared_from_this<BridgeCore> {
 public:
  /// The options are valid.
  BridgeCore(BridgeOptions options, std::span<const Device> devices);

  const BridgeOptions options;
  Telemetry telemetry{options};
  Monitor monitor{*this};
  Chain chain;

  /// Keeps it for synchronize(). It `is_inherited` if another launch spoilt the input.
  void remember(std::shared_ptr<Failure> failure, bool is_inherited);
  void synchronize();

  /// Guarded by the runtime's lock.
  std::shared_ptr<const PrintSink> print_sink;

 private:
  struct Remembered {
    std::shared_ptr<Failure> failure;
    bool is_inherited;

    [[nodiscard]] bool is_news() const;
  };

  /// Guarded by the runtime's lock.
  std::deque<Remembered> failures_;
};

/// What the copies of one kw::Bridge share.
class BridgeState {
 public:
  explicit BridgeState(const BridgeOptions& options, std::span<const Device> devices = {});
  BridgeState(const BridgeState&) = delete;
  BridgeState& operator=(const BridgeState&) = delete;
  ~BridgeState();

  const std::shared_ptr<BridgeCore> core;
};

}  // namespace kw::detail
