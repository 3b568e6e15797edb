#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <string>
#include <vector>

#include "bridge/routing/route.hpp"

namespace kw::detail {

/// One launch's way down the chain: where it goes next, and why. One thread uses it at a time.
///
/// It makes two passes. The first obeys the breakers. The second is the last resort, and returns to the
/// devices that were lost or passed over, with what is left of their retries.
class Itinerary {
 public:
  /// `preferred` is tried first unless it is null. A launch `is_accepted` if giving up would lose data.
  Itinerary(BridgeCore& core, const KernelState& kernel, Route* preferred, bool is_accepted)
      : core_(core), kernel_(kernel), preferred_(preferred), is_accepted_(is_accepted) {}

  /// Begins an attempt, after a pause if it is a retry. Throws kw::Error, from then on, if there is nowhere
  /// to go. The caller holds no lock, and no Claim but a loan.
  Route& next();

  /// One of these ends each attempt, unless the kernel itself failed. After the last it runs again where it
  /// was, at no cost to its retries.
  void succeeded();
  void failed(const std::exception_ptr& error);
  void input_was_spoilt(const std::exception_ptr& error);
  /// For a launch that cannot be repeated.
  void failed_for_good(const std::exception_ptr& error);
  /// Makes next() throw kw::CancelledError. Any thread may call it.
  void call_off() { is_called_off_ = true; }

  [[nodiscard]] std::uint64_t attempts() const { return attempts_; }
  /// Of the last attempt.
  [[nodiscard]] const Device& device() const;
  [[nodiscard]] std::vector<Detour> take_detours() { return std::move(detours_); }

 private:
  /// Of a route that did not simply work.
  struct Visit {
    Route* route;
    std::int64_t failures = 0;
    std::int64_t losses = 0;
    /// The second pass does not return to it.
    bool is_spent = false;
    bool has_timed_out = false;
  };

  Route* first_pass();
  Route* last_resort();
  void advance();
  bool may_go_to(Route& route);
  [[nodiscard]] const char* danger_on(const Route& route) const;
  Visit& visit_to(Route& route);
  void pause_before_retry(Route& route);
  [[noreturn]] void give_up();

  BridgeCore& core_;
  const KernelState& kernel_;
  Route* const preferred_;
  const bool is_accepted_;

  /// Where the first pass stands. Null before it and after it.
  Route* position_ = nullptr;
  bool has_left_position_ = true;
  /// The last route of the chain that it has reached.
  Route* reached_ = nullptr;
  bool has_begun_ = false;
  bool is_past_the_end_ = false;
  std::int64_t devices_passed_ = 0;

  Route* attempted_ = nullptr;
  std::uint64_t attempts_ = 0;
  unsigned timeouts_ = 0;
  bool is_deadly_ = false;
  std::atomic<bool> is_called_off_ = false;
  std::vector<Visit> visits_;
  std::vector<Detour> detours_;
  std::exception_ptr last_error_;
  std::exception_ptr final_error_;
};

}  // namespace kw::detail
