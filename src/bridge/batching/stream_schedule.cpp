#include "bridge/batching/stream_schedule.hpp"

#include <algorithm>

#include "base/rounding.hpp"

namespace kw::detail {
namespace {

using namespace std::chrono_literals;

// Long beside a launch's overhead, and short beside anyone's patience for progress or a stop.
constexpr auto micro_batch_time = 20ms;
// A device is late when a helper could have done its layers twice over, and this has passed too.
constexpr auto grace = 10ms;
constexpr std::uint64_t batches_before_raising_a_ceiling = 64;
constexpr std::size_t max_detours = 16;

bool prints(const KernelState& kernel) {
  return std::ranges::count(kernel.report_sites, ir::Opcode::print, &ir::Op::code) != 0;
}

}  // namespace

StreamSchedule::StreamSchedule(const StreamPlan& plan, const std::vector<std::uint64_t>& limits,
                               std::size_t lanes)
    : plan_(plan), lanes_(lanes), may_race_(!prints(plan.state)) {
  for (const std::uint64_t limit : limits) paces_.push_back({.ceiling = limit, .limit = limit});
}

StreamSchedule::Ticket StreamSchedule::deal(std::size_t device) {
  if (!is_dealing()) return nullptr;
  // Towards the end the pieces get smaller, so that all lanes finish together.
  const std::uint64_t left = plan_.layer_count - next_layer_;
  const std::uint64_t granules = std::min(paces_[device].size, divide_up(left / plan_.granule + 1, lanes_));
  const Layers layers{next_layer_, next_layer_ + std::min(left, granules * plan_.granule)};
  next_layer_ = layers.end;
  return open_.emplace_back(std::make_shared<Assignment>(Assignment{layers, device, Clock::now()}));
}

StreamSchedule::Ticket StreamSchedule::take_new(std::size_t device) {
  const std::lock_guard lock(mutex_);
  return deal(device);
}

StreamSchedule::Clock::time_point StreamSchedule::overdue_at(const Assignment& assignment,
                                                             std::size_t helper) const {
  const auto& time_for_a_layer = paces_[helper].time_for_a_layer;
  if (!may_race_ || assignment.device == helper || assignment.has_helper || !time_for_a_layer)
    return Clock::time_point::max();
  return assignment.since + grace +
         std::chrono::duration_cast<Clock::duration>(*time_for_a_layer * 2 * assignment.rest.size());
}

StreamSchedule::Ticket StreamSchedule::take(std::size_t device) {
  std::unique_lock lock(mutex_);
  if (Ticket ticket = deal(device)) return ticket;
  while (!open_.empty()) {
    const auto overdue = [&](const Ticket& ticket) { return overdue_at(*ticket, device); };
    Ticket latest = *std::ranges::min_element(open_, {}, overdue);
    if (overdue(latest) <= Clock::now()) {
      latest->has_helper = true;
      return latest;
    }
    changed_.wait_until(lock, std::min(overdue(latest), Clock::now() + 1h));
  }
  return nullptr;
}

std::optional<Layers> StreamSchedule::next_micro_batch(const Ticket& ticket, std::size_t device) {
  const std::lock_guard lock(mutex_);
  const Layers& rest = ticket->rest;
  if (rest.size() == 0) return std::nullopt;
  return Layers{rest.first, rest.first + std::min(rest.size(), paces_[device].ceiling * plan_.granule)};
}

void StreamSchedule::note_attempts(const LaunchReport& report) {
  const std::lock_guard lock(mutex_);
  // A launch that succeeded counts when its results are stored, since it may yet lose a race.
  result_.attempts += report.attempts - (report.error || report.attempts == 0 ? 0 : 1);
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
  pace.batches_at_ceiling = 0;
  return granules > 1;
}

bool StreamSchedule::begin_commit(const Ticket& ticket, const Layers& layers) {
  const std::lock_guard lock(mutex_);
  if (ticket->rest.first != layers.first) return false;
  ticket->rest.first = layers.end;
  if (ticket->rest.size() == 0) open_.remove(ticket);
  ++commits_under_way_;
  return true;
}

void StreamSchedule::finish_commit(const Layers& layers, const LaunchReport& report,
                                   const std::exception_ptr& error) {
  const std::lock_guard lock(mutex_);
  --commits_under_way_;
  changed_.notify_all();
  if (error) return keep_error(layers, error);
  auto share = std::ranges::find(result_.devices, report.device, &StreamShare::device);
  if (share == result_.devices.end())
    share = result_.devices.insert(share, {.device = report.device, .provider = report.provider});
  share->items += plan_.items_in(layers);
  items_done_ += plan_.items_in(layers);
  ++share->micro_batches;
  ++result_.micro_batches;
  ++result_.attempts;
}

void StreamSchedule::fail(const Ticket& ticket, const Layers& layers, const std::exception_ptr& error) {
  const std::lock_guard lock(mutex_);
  // The loser of a race may have read what the winner had already stored.
  if (ticket->rest.first != layers.first) return;
  ticket->rest.first = ticket->rest.end;
  open_.remove(ticket);
  keep_error(layers, error);
  changed_.notify_all();
}

void StreamSchedule::keep_error(const Layers& layers, const std::exception_ptr& error) {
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
  changed_.wait(lock, [&] {
    return items_done_ > done || (!is_dealing() && open_.empty() && commits_under_way_ == 0);
  });
  return items_done_ > done ? std::optional(items_done_) : std::nullopt;
}

StreamResult StreamSchedule::result() {
  const std::lock_guard lock(mutex_);
  if (error_) std::rethrow_exception(error_);
  std::ranges::sort(result_.devices, std::greater(), &StreamShare::items);
  return result_;
}

}  // namespace kw::detail
