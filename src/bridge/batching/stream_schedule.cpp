#include "bridge/batching/stream_schedule.hpp"

#include <algorithm>

#include "base/rounding.hpp"

namespace kw::detail {
namespace {

using namespace std::chrono_literals;

// Long beside a launch's overhead, and short beside anyone's patience for progress or a stop.
constexpr auto micro_batch_time = 20ms;
constexpr std::uint64_t batches_before_raising_a_ceiling = 64;
constexpr std::size_t max_detours = 16;

}  // namespace

StreamSchedule::StreamSchedule(const StreamPlan& plan, const std::vector<std::uint64_t>& limits,
                               std::size_t lanes)
    : plan_(plan), lanes_(lanes) {
  for (const std::uint64_t limit : limits) paces_.push_back({.ceiling = limit, .limit = limit});
}

bool StreamSchedule::is_too_slow_for_the_rest(const Pace& pace) const {
  const std::uint64_t left = plan_.layer_count - next_layer_;
  return pace.time_for_a_layer && std::ranges::any_of(paces_, [&](const Pace& other) {
           return !other.has_retired && other.time_for_a_layer &&
                  *other.time_for_a_layer * left < *pace.time_for_a_layer * std::min(left, plan_.granule);
         });
}

std::optional<Layers> StreamSchedule::take(std::size_t device, std::size_t lane) {
  const std::lock_guard lock(mutex_);
  if (!is_dealing()) return std::nullopt;
  Pace& pace = paces_[device];
  pace.has_retired |= is_too_slow_for_the_rest(pace);
  if (pace.has_retired) return std::nullopt;
  // If all lanes ran out of memory together, they would open the kernel's breaker.
  const std::uint64_t size = lane == 0 ? pace.size : std::min(pace.size, pace.largest_success);
  // Towards the end the pieces get smaller, so that all lanes finish together.
  const std::uint64_t left = plan_.layer_count - next_layer_;
  const std::uint64_t granules = std::min(size, divide_up(left / plan_.granule + 1, lanes_));
  const Layers layers{next_layer_, next_layer_ + std::min(left, granules * plan_.granule)};
  next_layer_ = layers.end;
  layers_under_way_ += layers.size();
  return layers;
}

Layers StreamSchedule::first_micro_batch(const Layers& layers, std::size_t device) {
  const std::lock_guard lock(mutex_);
  return {layers.first, layers.first + std::min(layers.size(), paces_[device].ceiling * plan_.granule)};
}

void StreamSchedule::note_attempts(const LaunchReport& report) {
  const std::lock_guard lock(mutex_);
  result_.attempts += report.attempts;
  for (const Detour& detour : report.detours) {
    const auto is_same = [&](const Detour& old) {
      return old.device == detour.device && old.reason == detour.reason;
    };
    if (result_.detours.size() < max_detours && std::ranges::none_of(result_.detours, is_same))
      result_.detours.push_back(detour);
  }
}

void StreamSchedule::note_time(std::size_t device, const Layers& layers, Clock::duration time) {
  const std::lock_guard lock(mutex_);
  Pace& pace = paces_[device];
  pace.time_for_a_layer = std::chrono::duration<double>(time) / layers.size();
  if (pace.size == pace.ceiling && ++pace.batches_at_ceiling == batches_before_raising_a_ceiling) {
    pace.ceiling = std::min(pace.ceiling * 2, pace.limit);
    pace.batches_at_ceiling = 0;
  }
  const std::uint64_t granules = divide_up(layers.size(), plan_.granule);
  pace.largest_success = std::min(std::max(pace.largest_success, granules), pace.ceiling);
  if (time < micro_batch_time / 2) pace.size = std::max(pace.size, granules * 2);
  if (time > micro_batch_time * 2) pace.size = std::min(pace.size, divide_up(granules, 2));
  pace.size = std::min(pace.size, pace.ceiling);
}

bool StreamSchedule::shrink(std::size_t device, const Layers& layers) {
  const std::lock_guard lock(mutex_);
  Pace& pace = paces_[device];
  const std::uint64_t granules = divide_up(layers.size(), plan_.granule);
  pace.ceiling = std::min(pace.ceiling, std::max<std::uint64_t>(granules / 2, 1));
  pace.size = std::min(pace.size, pace.ceiling);
  pace.largest_success = std::min(pace.largest_success, pace.ceiling);
  pace.batches_at_ceiling = 0;
  return granules > 1;
}

void StreamSchedule::finish(const Layers& layers, const LaunchReport& report) {
  const std::lock_guard lock(mutex_);
  layers_under_way_ -= layers.size();
  changed_.notify_all();
  auto share = std::ranges::find(result_.devices, report.device, &StreamShare::device);
  if (share == result_.devices.end())
    share = result_.devices.insert(share, {.device = report.device, .provider = report.provider});
  share->items += plan_.items_in(layers);
  items_done_ += plan_.items_in(layers);
  ++share->micro_batches;
  ++result_.micro_batches;
}

void StreamSchedule::fail(const Layers& layers, const std::exception_ptr& error) {
  const std::lock_guard lock(mutex_);
  layers_under_way_ -= layers.size();
  changed_.notify_all();
  is_stopped_ = true;
  if (error_ && error_layer_ < layers.first) return;
  error_ = error;
  error_layer_ = layers.first;
}

void StreamSchedule::stop() {
  const std::lock_guard lock(mutex_);
  is_stopped_ = true;
  changed_.notify_all();
}

std::optional<std::uint64_t> StreamSchedule::wait_for_progress(std::uint64_t done) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return items_done_ > done || (!is_dealing() && layers_under_way_ == 0); });
  return items_done_ > done ? std::optional(items_done_) : std::nullopt;
}

StreamResult StreamSchedule::result() {
  const std::lock_guard lock(mutex_);
  if (error_) std::rethrow_exception(error_);
  std::ranges::sort(result_.devices, std::greater(), &StreamShare::items);
  return result_;
}

}  // namespace kw::detail
