#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <map>
#include <vector>

#include <kernway/grains/residents.hpp>

#include "grains/resident/resident_grain.hpp"

namespace kw::detail {

class Population;

/// One attempt at a grain's first letter. The silo's thread makes it, a worker runs it, and the silo's thread
/// takes in the outcome.
class TurnAttempt final : private Workspace {
 public:
  TurnAttempt(Population& population, const ResidentType& type, ResidentGrain& grain, Device device);

  /// Throws, with the grain's buffers perhaps still to be restored, only if the attempt must be repeated.
  void run();

  const Letter letter;
  const Stamp stamp;

  /// If there is one, the turn is undone.
  std::exception_ptr error;
  bool saw_retry = false;
  /// The rest is for a turn that succeeded.
  std::vector<std::byte> state;
  Holdings holdings;
  Blocks changed_blocks;
  std::vector<Word> actions;
  std::vector<std::byte> reply;

 private:
  void call_handler();

  [[nodiscard]] const Bridge& bridge() const override;
  [[nodiscard]] const Device& device() const override { return device_; }
  [[nodiscard]] UntypedBuffer find(std::uint64_t id) const override;
  std::uint64_t keep(UntypedBuffer buffer) override;

  Population& population_;
  const ResidentType& type_;
  Safeguard& safeguard_;
  const Device device_;
  const bool is_crowded_;
  std::map<std::uint64_t, UntypedBuffer> added_;
};

}  // namespace kw::detail
