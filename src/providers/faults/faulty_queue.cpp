// Every command goes to the inner queue at once, so tickets are the same on both sides. A fault cuts its
// launch short, and changes or holds back what the observers hear.
#include <algorithm>
#include <deque>
#include <limits>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#include "providers/faults/faulty_executor.hpp"
#include "providers/faults/faulty_provider.hpp"
#include "providers/faults/plan.hpp"

namespace kw::providers::faults {
namespace {

constexpr Ticket no_ticket = std::numeric_limits<Ticket>::max();

std::atomic<bool> hangs_have_ended = false;

/// Set when the hang is cancelled.
using Hang = std::shared_ptr<std::atomic<bool>>;

/// Half of the groups, or all if there is only one. A window is cut only along its own dimension.
std::optional<Window> first_groups(const Dispatch& dispatch) {
  const Size3 items = dispatch.items_to_run();
  if (std::ranges::count(items, 0U) != 0) return std::nullopt;
  for (std::size_t d = items.size(); d-- > 0;) {
    const std::uint64_t group = std::max<std::uint64_t>(dispatch.group_size.at(d), 1);
    if (items.at(d) <= group || (dispatch.window && dispatch.window->dimension != d)) continue;
    const std::uint64_t first = dispatch.window ? dispatch.window->first : 0;
    return Window{d, first, first + std::max<std::uint64_t>(items.at(d) / group / 2, 1) * group};
  }
  return dispatch.window;
}

class FaultyQueue final : public Queue {
 public:
  FaultyQueue(FaultyExecutor& device, std::unique_ptr<Queue> inner)
      : device_(device), inner_(std::move(inner)) {}

  Ticket launch(const Dispatch& dispatch, Observer& observer) override {
    if (is_plain()) return last_ = inner_->launch(dispatch, observer);
    Executor& executor = device_.working();
    std::optional<Strike> strike = count_launch(device_.provider());
    if (strike) return launch_badly(executor, dispatch, observer, *strike);
    return submit(observer, [&](Observer& relay) { return inner_->launch(dispatch, relay); });
  }

  Ticket upload(std::span<const std::byte> from, Place to, Observer& observer) override {
    return submit(observer, [&](Observer& relay) { return inner_->upload(from, to, relay); });
  }
  Ticket download(Place from, std::span<std::byte> to, Observer& observer) override {
    return submit(observer, [&](Observer& relay) { return inner_->download(from, to, relay); });
  }
  Ticket clear(Place place, std::uint64_t bytes, Observer& observer) override {
    return submit(observer, [&](Observer& relay) { return inner_->clear(place, bytes, relay); });
  }
  Ticket copy(Executor& owner, Place from, Place to, std::uint64_t bytes, Observer& observer) override {
    Executor& source = static_cast<FaultyExecutor&>(owner).working();
    return submit(observer, [&](Observer& relay) { return inner_->copy(source, from, to, bytes, relay); });
  }

  /// No fault strikes here: while a rule is left, the runtime launches a sequence's dispatches one by one.
  Ticket replay(Recording& recording, std::span<Observer* const> observers) override {
    if (is_plain()) return last_ = inner_->replay(recording, observers);
    std::vector<std::shared_ptr<Relay>> relays;
    for (Observer* observer : observers) relays.push_back(std::make_shared<Relay>(*this, *observer));
    std::vector<Observer*>& all = relays.back()->whole_replay;
    for (const auto& relay : relays) all.push_back(relay.get());
    return submit_relayed(relays, [&] { return inner_->replay(recording, all); });
  }

  void follow(Queue& other, Ticket ticket) override {
    auto& leader = static_cast<FaultyQueue&>(other);
    inner_->follow(*leader.inner_, ticket);
    if (leader.first_untold_ > ticket) return;
    const std::lock_guard lock(leader.mutex_);
    if (leader.first_untold_ > ticket) return;
    const Relay& relay = *leader.untold_.at(ticket - leader.first_untold_);
    hangs_ahead_.insert(relay.hangs_ahead.begin(), relay.hangs_ahead.end());
    if (relay.own_hang) hangs_ahead_.insert(relay.own_hang);
  }

  bool cancel(Ticket ticket) noexcept override {
    const bool inner_can = inner_->cancel(ticket);
    if (first_untold_ > ticket) return inner_can;
    const std::lock_guard lock(mutex_);
    if (first_untold_ > ticket || ticket - first_untold_ >= untold_.size()) return inner_can;
    Relay& relay = *untold_[ticket - first_untold_];
    if (!is_held(relay)) return inner_can;
    // A worker that really hangs answers nothing, and has to be killed.
    if (device_.is_isolated() || (!inner_can && !relay.own_hang)) return false;
    relay.is_cancelled = true;
    if (relay.own_hang) *relay.own_hang = true;
    return true;
  }

  Ticket completed() override {
    const Ticket ran = inner_->completed();
    return std::min(ran, tell());
  }

  void wait(Ticket ticket) override {
    inner_->wait(ticket);
    while (tell() < ticket) std::this_thread::sleep_for(std::chrono::microseconds(200));
  }

 private:
  /// Stands between a command and its observer. Once it is queued, the queue's mutex guards it.
  struct Relay final : Observer {
    Relay(FaultyQueue& queue, Observer& observer) : queue(queue), observer(observer) {}

    bool starting() noexcept override {
      const std::lock_guard lock(queue.mutex_);
      owes_its_start = queue.untold_.front().get() != this || queue.any_lasts(hangs_ahead);
      return owes_its_start || observer.starting();
    }
    void print(std::uint64_t site, const std::uint64_t* words) noexcept override {
      const std::lock_guard lock(queue.mutex_);
      observer.print(site, words);
    }
    void finished(const Outcome& real) noexcept override {
      FaultyQueue& owner = queue;
      const std::lock_guard lock(owner.mutex_);
      outcome = real;
      owner.tell_locked();  // This may end the relay.
    }

    FaultyQueue& queue;
    Observer& observer;
    std::optional<Strike> strike;
    /// What the inner queue points to.
    Dispatch cut_short;
    std::vector<Observer*> whole_replay;

    std::set<Hang> hangs_ahead;
    Hang own_hang;
    bool owes_its_start = false;
    bool is_cancelled = false;
    std::optional<Outcome> outcome;
  };

  [[nodiscard]] bool is_plain() const {
    return !is_armed && first_untold_ == no_ticket && hangs_ahead_.empty() && !device_.is_lost();
  }

  [[nodiscard]] bool lasts(const Hang& hang) const {
    return hang && !*hang && !hangs_have_ended && !device_.is_lost();
  }
  [[nodiscard]] bool any_lasts(const std::set<Hang>& hangs) const {
    return std::ranges::any_of(hangs, [&](const Hang& hang) { return lasts(hang); });
  }
  [[nodiscard]] bool is_held(const Relay& relay) const {
    return lasts(relay.own_hang) || any_lasts(relay.hangs_ahead);
  }

  template <class Issue>
  Ticket submit(Observer& observer, const Issue& issue) {
    if (is_plain()) return last_ = issue(observer);
    const auto relay = std::make_shared<Relay>(*this, observer);
    return submit_relayed({&relay, 1}, [&] { return issue(*relay); });
  }

  template <class Issue>
  Ticket submit_relayed(std::span<const std::shared_ptr<Relay>> relays, const Issue& issue) {
    static_cast<void>(device_.working());
    std::erase_if(hangs_ahead_, [&](const Hang& hang) { return !lasts(hang); });
    for (const auto& relay : relays) relay->hangs_ahead = hangs_ahead_;
    std::unique_lock lock(mutex_);
    if (untold_.empty()) first_untold_ = last_ + 1;
    untold_.insert(untold_.end(), relays.begin(), relays.end());
    lock.unlock();
    try {
      return last_ = issue();
    } catch (...) {
      lock.lock();
      untold_.resize(untold_.size() - relays.size());
      if (untold_.empty()) first_untold_ = no_ticket;
      throw;
    }
  }

  Ticket launch_badly(Executor& executor, const Dispatch& dispatch, Observer& observer,
                      const Strike& strike) {
    if (strike.kind == Kind::oom) throw OutOfMemoryError(strike.message + ": out of memory");
    if (strike.kind == Kind::transient) {
      throw DeviceError(strike.message + ": the launch was refused", FailureClass::transient,
                        FailureEffect::not_started);
    }
    const auto relay = std::make_shared<Relay>(*this, observer);
    relay->strike = strike;
    relay->cut_short = dispatch;
    if (strike.kind == Kind::hang) {
      relay->cut_short.items = {0, 1, 1};
      relay->cut_short.window.reset();
      relay->own_hang = std::make_shared<std::atomic<bool>>(false);
    } else if (executor.limits().runs_windows) {
      relay->cut_short.window = first_groups(dispatch);
    }
    executor.prepare(relay->cut_short);
    const Ticket ticket =
        submit_relayed({&relay, 1}, [&] { return inner_->launch(relay->cut_short, *relay); });

    if (relay->own_hang) hangs_ahead_.insert(relay->own_hang);
    if (strike.kind == Kind::lost || strike.kind == Kind::crash) device_.lose(strike.message);
    if (strike.kind == Kind::crash) device_.kill_worker();
    return ticket;
  }

  [[nodiscard]] Outcome spoil(const Relay& relay, Outcome outcome) {
    constexpr FailureEffect effect = FailureEffect::may_have_written;
    const Kind kind = relay.strike ? relay.strike->kind : Kind::transient;
    // The command may finish before its launch has returned.
    if (kind == Kind::lost || kind == Kind::crash) device_.lose(relay.strike->message);
    if (device_.is_lost()) {
      outcome.error = device_.loss(effect);
    } else if (outcome.error) {
      return outcome;
    } else if (kind == Kind::hang) {
      outcome.error = std::make_exception_ptr(
          CancelledError(relay.strike->message + ": the launch was cancelled", effect));
    } else if (relay.is_cancelled) {
      outcome.error = std::make_exception_ptr(CancelledError("the launch was cancelled", effect));
    } else if (kind == Kind::partial) {
      outcome.error = std::make_exception_ptr(DeviceError(
          relay.strike->message + ": the launch stopped midway", FailureClass::transient, effect));
    }
    if (outcome.error) outcome.fault.reset();
    return outcome;
  }

  /// Tells the observers what no hang holds back. Returns the ticket up to which none is left to tell.
  Ticket tell() {
    if (first_untold_ == no_ticket) return no_ticket;
    const std::lock_guard lock(mutex_);
    tell_locked();
    return first_untold_ - 1;
  }

  void tell_locked() {
    while (!untold_.empty()) {
      Relay& relay = *untold_.front();
      if (any_lasts(relay.hangs_ahead)) return;
      if (std::exchange(relay.owes_its_start, false)) static_cast<void>(relay.observer.starting());
      if (!relay.outcome || lasts(relay.own_hang)) return;
      relay.observer.finished(spoil(relay, *relay.outcome));
      untold_.pop_front();
      first_untold_ = untold_.empty() ? no_ticket : first_untold_ + 1;
    }
  }

  FaultyExecutor& device_;
  const std::unique_ptr<Queue> inner_;

  /// Only calls that queue something use these two.
  Ticket last_ = 0;
  std::set<Hang> hangs_ahead_;

  std::mutex mutex_;
  /// Their tickets are consecutive.
  std::deque<std::shared_ptr<Relay>> untold_;
  std::atomic<Ticket> first_untold_ = no_ticket;
};

}  // namespace

std::unique_ptr<Queue> FaultyExecutor::create_queue(bool timed) {
  return std::make_unique<FaultyQueue>(*this, working().create_queue(timed));
}

void end_hangs() { hangs_have_ended = true; }

}  // namespace kw::providers::faults
