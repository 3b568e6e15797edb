#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "grains/shards/tenancy.hpp"
#include "grains/shards/turn_launcher.hpp"

namespace kw::detail {

/// The states of one shard, by slot, on its device. A batch takes effect as a whole or not at all, whatever
/// the device does.
///
/// On the host's own CPU, the kernel first copies aside the states that it will change. For any other device
/// the host keeps an older copy of all states, and the batches since, from which they can be rebuilt
/// anywhere.
class ShardStates {
 public:
  ShardStates(Placement& placement, const TurnKernel& kernel);

  Tenancy tenancy;

  /// The batch must stay as it is until finish().
  void start(const Batch& batch);
  /// Appends what the turns wrote. Returns null, or else why the batch itself cannot run; it has then had no
  /// effect.
  [[nodiscard]] std::exception_ptr finish(const Batch& batch, std::vector<Word>& outbox);

  void read(std::span<const std::uint32_t> slots, std::span<std::byte> states);
  void read_all(std::span<std::byte> states);
  /// Forgets all other states. These slots, which rise, become 0, 1, 2 and so on.
  void retain(std::span<const std::uint32_t> slots);
  /// Forgets all, and leaves the device.
  void clear();

 private:
  using Reader = std::function<void(std::span<const std::byte>)>;

  void launch(const Batch& batch);
  void remember(const Batch& batch);
  /// Calls `step` on sound states until no device fails it.
  void persist(const std::function<void()>& step);
  void rebuild();
  void refresh_mirror();
  void empty_log();
  void lend_all(const Reader& reader);
  [[nodiscard]] UntypedBuffer buffer_with(std::span<const std::byte> states) const;
  void gather(std::span<const std::byte> all, std::span<const std::uint32_t> slots,
              std::span<std::byte> states) const;

  const BridgeOptions& options_;
  const TurnKernel& kernel_;
  TurnLauncher launcher_;

  UntypedBuffer states_;
  std::size_t slots_ = 0;
  std::size_t capacity_ = 0;
  /// `states_` is not what the seat needs.
  bool needs_rebuilding_ = true;
  std::exception_ptr launch_error_;

  /// Empty while `states_` is the truth, as it is on the host.
  std::optional<std::vector<std::byte>> mirror_;
  std::deque<Batch> log_;
  std::size_t log_bytes_ = 0;
  /// A replay has failed, so the next keeps each step that it makes.
  bool replays_warily_ = false;
};

}  // namespace kw::detail
