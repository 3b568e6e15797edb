#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <vector>

#include "grains/shards/placement.hpp"

namespace kw::detail {

/// Where one shard is, and where it goes when that device fails. Its owner moves the data.
class Tenancy {
 public:
  /// `kernel` may be null, for a shard that runs many.
  Tenancy(Placement& placement, const KernelState* kernel) : placement_(placement), kernel_(kernel) {}

  std::uint64_t retries = 0;
  std::uint64_t moves = 0;

  /// Null until seat() is first called, and after leave().
  [[nodiscard]] Seat* present() const { return seat_; }
  /// Chooses one if it has none. This and failed() stall the silo while no device works.
  Seat& seat();
  /// How much the shard holds.
  void set_bytes(std::uint64_t bytes);
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }

  void succeeded();
  /// Returns when the next attempt is due, on the same seat or on another.
  void failed(const std::exception_ptr& error);
  /// Moves if a device that it had to leave or pass over works again. Returns whether it did.
  bool return_if_possible();
  void leave();

 private:
  Seat& find_seat(std::exception_ptr reason);
  void move_to(Seat& seat, bool has_failed);

  Placement& placement_;
  const KernelState* kernel_;
  Seat* seat_ = nullptr;
  std::uint64_t bytes_ = 0;

  /// Since the last success.
  std::int64_t failures_ = 0;
  std::vector<Seat*> given_up_;

  /// Where it would rather be.
  Seat* origin_ = nullptr;
  SteadyTime return_due_;
  std::chrono::nanoseconds return_interval_{};
};

}  // namespace kw::detail
