#include "grains/engine.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

namespace kw::detail {

void Engine::run() {
  try {
    while (!is_drained()) step();
    commit_last();
  } catch (const Abandoned& abandoned) {
    closing_error_ = abandoned.error;
  } catch (...) {
    closing_error_ = std::current_exception();
  }
  wind_up(closing_error_ ? closing_error_ : closed_error());
}

void Engine::step() {
  trouble->throw_if_abandoned();
  inbox.collect(next_due(), collection_);
  trouble->throw_if_abandoned();
  round_time_ = clock.wall_time();
  for (const auto& population : populations_) population->poll();
  take_in();
  if (collection_.is_started && !collection_.is_closing && !holds_back()) fire_timers();
  if (has_work()) run_round();
  hand_over();
  for (const auto& population : populations_) population->tend();
  serve_waiters();
  tend_journals();
  checkpoints.tend(holds_back() || collection_.is_closing);
  push_back_on_callers();
  if (const std::exception_ptr error = collection_.is_closing ? obstacle() : nullptr) trouble->stall(error);
}

void Engine::take_in() {
  for (Parcel& parcel : collection_.parcels) {
    for (std::shared_ptr<Promise>& promise : parcel.promises) effects.expect(std::move(promise));
    backlog.append(std::move(parcel));
  }
  collection_.parcels.clear();
  for (Request& request : collection_.requests) {
    Waiter& waiter = waiters_.emplace_back(Waiter{std::move(request)});
    if (waiter.request.after == Request::After::all_messages) waiter.timers_until = round_time_;
    if (waiter.request.after == Request::After::callers_messages) waiter.wave = backlog.ledger.close_wave();
  }
  collection_.requests.clear();
}

void Engine::fire_timers() {
  for (const auto& population : populations_) {
    if (population->timers.next_due() > round_time_) continue;
    const Stamp stamp = clock.tick();
    // More would only wait in the backlog, where they could no longer be cancelled.
    const std::int64_t most = std::min(options.max_batch, (options.max_in_flight + 1) / 2);
    population->timers.fire(round_time_, most, [&](auto key, std::size_t kind, auto message) {
      backlog.post(*population, kind, backlog.ledger.open_wave(), stamp, key, message);
    });
  }
}

bool Engine::has_work() const {
  return collection_.is_started &&
         (!backlog.is_empty() || std::ranges::any_of(populations_, &Population::has_work));
}

void Engine::run_round() {
  Allowance allowance{options.max_batch, max_round_bytes};
  for (const auto& population : populations_) population->resume(allowance);
  backlog.deal(allowance, populations_);
  for (const auto& population : populations_) population->start_round();
  for (const auto& population : populations_) population->finish_round();
  checkpoints.note_change();
}

void Engine::hand_over() {
  // Whoever hears of a turn must find it in the statistics, and find room for the next message.
  for (const auto& population : populations_) population->publish();
  push_back_on_callers();
  effects.dispatch();
}

void Engine::gather_states() {
  for (const auto& population : populations_) population->gather_states();
  hand_over();
}

void Engine::serve_waiters() {
  for (auto next = waiters_.begin(); next != waiters_.end();) {
    const auto waiter = next++;
    const Request& request = waiter->request;
    if (waiter->timers_until) {
      // The clock may have gone back since.
      if (next_timer() <= std::min(*waiter->timers_until, round_time_) && !collection_.is_closing) continue;
      waiter->timers_until.reset();
      waiter->wave = backlog.ledger.close_wave();
    }
    const Ledger::Count left = backlog.ledger.total(waiter->wave);
    if (request.after != Request::After::nothing && left.from_callers + backlog.ledger.from_store() > 0)
      continue;
    if (request.after == Request::After::all_messages && left.from_silo > 0) continue;
    try {
      request.act(request.promise);
    } catch (const Abandoned&) {
      throw;
    } catch (...) {
      request.promise->fail(std::current_exception());
    }
    waiters_.erase(waiter);
  }
}

void Engine::tend_journals() {
  for (const auto& population : populations_) {
    // A message that has arrived must not linger in the store, where a change of its struct would meet it.
    if (population->journal.has_trimmed()) checkpoints.note_change();
    // Only a commit lets records leave.
    if (holds_back() && population->journal.has_uncaptured()) checkpoints.hasten();
  }
}

void Engine::push_back_on_callers() {
  const Ledger::Count waiting = backlog.ledger.total();
  // What a store has brought must neither hold back the caller who would start it, nor fail for its own
  // number.
  in_flight_ =
      waiting.from_silo - backlog.ledger.from_store() + courier.waiting() + checkpoints.outputs_held();
  for (const auto& population : populations_)
    in_flight_ += population->journal.messages_waiting() + population->journal.events_waiting();
  inbox.open_wave.store(backlog.ledger.open_wave(), std::memory_order_relaxed);
  inbox.report(waiting.from_callers, holds_back());
  for (const auto& population : populations_) population->brief_borrowers(holds_back());
  trouble->note_obstacle(holds_back() && checkpoints.error() ? checkpoints.error() : obstacle());
}

std::exception_ptr Engine::obstacle() const {
  for (const auto& population : populations_) {
    if (std::exception_ptr error = population->obstacle()) return error;
  }
  return nullptr;
}

Stamp::Time Engine::next_timer() const {
  Stamp::Time next = Stamp::Time::max();
  for (const auto& population : populations_) next = std::min(next, population->timers.next_due());
  return next;
}

SteadyTime Engine::next_due() const {
  using namespace std::chrono_literals;
  if (has_work()) return {};
  const bool fires_timers = collection_.is_started && !collection_.is_closing && !holds_back();
  Stamp::Time wall_due = fires_timers ? next_timer() : Stamp::Time::max();
  for (const auto& population : populations_) wall_due = std::min(wall_due, population->next_due());
  if (wall_due <= round_time_) return {};
  // The wall clock may jump, and nothing tells when a test sets its own.
  const std::chrono::microseconds longest = wall_due == Stamp::Time::max() ? 1h
                                            : options.clock                ? 10ms
                                                                           : 1000ms;
  const std::chrono::microseconds sleep = std::min(wall_due, round_time_ + longest) - clock.wall_time();
  return std::min({std::chrono::steady_clock::now() + std::clamp(sleep, 0us, longest), checkpoints.next_due(),
                   closing_deadline_.value_or(SteadyTime::max())});
}

bool Engine::is_drained() {
  if (!collection_.is_closing) return false;
  if (!closing_deadline_) {
    if (!closing_wave_) closing_wave_ = backlog.ledger.close_wave();
    if (backlog.ledger.total(*closing_wave_).from_callers > 0) return false;
    closing_deadline_ = time_after(std::chrono::steady_clock::now(), options.stall_timeout);
  }
  if (std::chrono::steady_clock::now() >= *closing_deadline_) return true;
  gather_states();
  if (courier.waiting() > 0 || (checkpoints.outputs_held() > 0 && !checkpoints.error())) return false;
  const auto has_letters = [&] {
    const Ledger::Count waiting = backlog.ledger.total();
    return collection_.is_started && waiting.from_callers + waiting.from_silo > 0;
  };
  // Collecting would swallow the news that a worker's turn has ended.
  if (has_letters()) return false;
  // The last subscriber may have left something.
  inbox.collect({}, collection_);
  take_in();
  if (has_letters()) return false;
  if (waiters_.empty()) return true;
  wake();
  return false;
}

void Engine::commit_last() {
  inbox.shut(closed_error());
  inbox.collect({}, collection_);
  take_in();
  gather_states();
  const Ledger::Count count = backlog.ledger.total();
  const std::int64_t waiting = count.from_callers + count.from_silo;
  if (waiting > 0 && !options.store) {
    throw Error(
        fmt::format("the silo was closed while its grains kept sending; after stall_timeout, {} "
                    "message{} had not run",
                    waiting, waiting == 1 ? "" : "s"));
  }
  backlog.begin_all();
  tend_journals();
  if (waiting > 0 && collection_.is_started) checkpoints.note_change();
  insist([&] { checkpoints.commit_now(); });
}

void Engine::wind_up(const std::exception_ptr& error) {
  inbox.shut(error);
  // A step may have ended between collecting and taking in.
  take_in();
  inbox.collect({}, collection_);
  take_in();
  for (const Waiter& waiter : std::exchange(waiters_, {})) waiter.request.promise->fail(error);
  effects.abandon(error);
  checkpoints.abandon(error);
  trouble->note_obstacle(nullptr);
  for (const auto& population : populations_) {
    population->release();
    population->publish();
  }
  store_.reset();
  courier.stop();
  for (const auto& population : populations_) population->subscribers.clear();
  placement.release();
  backlog = {};
}

Population* Engine::population_with_id(std::uint64_t id) const {
  const auto found = std::ranges::find(populations_, id, &Population::id);
  return found == populations_.end() ? nullptr : found->get();
}

void Engine::insist(const std::function<void()>& use_store) const {
  while (true) {
    try {
      use_store();
      return trouble->end();
    } catch (const OwnershipError&) {
      throw Abandoned{std::current_exception()};
    } catch (const StoreError&) {
      trouble->stall(std::current_exception());
    }
  }
}

}  // namespace kw::detail
