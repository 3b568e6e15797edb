#include <kernway/runtime/sequence.hpp>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "providers/faults/plan.hpp"
#include "runtime/access.hpp"
#include "runtime/launch.hpp"
#include "runtime/sequence_state.hpp"

namespace kw {
namespace detail {

/// A sequence's dispatches for one queue and one placement of its buffers. It is immutable once it is shared.
struct SequencePlan {
  explicit SequencePlan(DeviceState& device)
      : device(device),
        epoch(device.executor().epoch()),
        recording(std::make_shared<Slot<providers::Recording>>(device.executor())) {}
  SequencePlan(const SequencePlan&) = delete;
  SequencePlan& operator=(const SequencePlan&) = delete;
  ~SequencePlan() { device.dispose(std::move(recording)); }

  DeviceState& device;
  const std::uint64_t epoch;
  std::shared_ptr<const std::vector<Call>> calls;
  /// Of the blocks behind the sequence's uses.
  std::vector<std::uint64_t> serials;
  std::vector<std::vector<providers::Binding>> bindings;
  /// Of the calls that have items.
  std::vector<providers::Dispatch> dispatches;
  std::shared_ptr<Slot<providers::Recording>> recording;
};

namespace {

class Replay final : public Launch {
 public:
  /// `earlier` is the queue's plan so far, or null.
  Replay(SequenceState& sequence, QueueState& queue, std::shared_ptr<const SequencePlan> earlier)
      : Launch(queue.device, sequence.dispatch_count),
        sequence_(sequence),
        queue_(queue),
        plan_(std::move(earlier)),
        epoch_(plan_ ? plan_->epoch : device().executor().epoch()) {
    steps_.reserve(sequence.dispatch_count);
    observers_.reserve(sequence.dispatch_count);
    std::size_t number = 0;
    for (const Call& call : *sequence.calls) {
      ++number;
      if (!call.has_items()) continue;
      observers_.push_back(&steps_.emplace_back(*this, *call.kernel, call.dimensions, number));
    }
    if (!plan_) prepare();
  }

 private:
  void prepare() {
    prepared_.clear();
    for (const Call& call : *sequence_.calls) {
      if (call.has_items()) prepared_.push_back(call.prepare(device()));
    }
  }

  void bind(Lock& lock, std::span<const BufferUse> uses) override {
    if (epoch_ != device().executor().epoch()) {  // A reset has dropped the code.
      const Unlocked unlocked(lock);
      plan_.reset();
      prepare();
      epoch_ = device().executor().epoch();
    }
    const auto site_of = [&](const BufferUse& use) { return use.buffer->site_for(device()).value(); };
    const auto serial_of = [&](const BufferUse& use) { return use.buffer->serial(site_of(use)); };
    if (plan_ && std::ranges::equal(plan_->serials, uses, {}, {}, serial_of)) return;

    auto plan = std::make_shared<SequencePlan>(device());
    plan->calls = sequence_.calls;
    for (const BufferUse& use : uses) plan->serials.push_back(serial_of(use));
    for (const Call& call : *plan->calls) {
      if (!call.has_items()) continue;
      std::vector<providers::Binding>& bindings = plan->bindings.emplace_back(call.arguments.bindings);
      for (const BufferUse& use : call.arguments.buffers) {
        bindings[use.parameter].place = use.buffer->place(site_of(use), use.range.begin);
      }
    }
    const Unlocked unlocked(lock);
    adopt(std::move(plan));
  }

  void adopt(std::shared_ptr<SequencePlan> plan) {
    plan->dispatches = plan_ ? plan_->dispatches : prepared_;
    for (std::size_t index = 0; index < plan->dispatches.size(); ++index) {
      plan->dispatches[index].arguments = plan->bindings[index];
    }
    device().call([&] { device().executor().record(plan->dispatches, *plan->recording); });
    plan_ = std::move(plan);
    std::shared_ptr<const SequencePlan> replaced = plan_;
    const Lock lock = lock_runtime();
    sequence_.plans[&queue_].swap(replaced);
  }

  providers::Ticket issue(providers::Queue& queue) override {
    // A fault strikes one dispatch, which a recording would hide.
    providers::Recording* recording = providers::faults::is_armed ? nullptr : plan_->recording->get();
    if (recording != nullptr) return queue.replay(*recording, observers_);
    providers::Ticket ticket = queue.launch(plan_->dispatches[0], steps_[0]);
    for (std::size_t index = 1; index < steps_.size(); ++index) {
      try {
        ticket = queue.launch(plan_->dispatches[index], steps_[index]);
      } catch (...) {
        abandon(steps_.size() - index, std::current_exception());
        break;
      }
    }
    return ticket;
  }

  void retire() noexcept override {
    Launch::retire();
    plan_.reset();
    std::exchange(prepared_, {});
    std::exchange(steps_, {});
    std::exchange(observers_, {});
  }

  /// Valid until it is queued.
  SequenceState& sequence_;
  QueueState& queue_;
  std::shared_ptr<const SequencePlan> plan_;
  std::uint64_t epoch_;
  std::vector<providers::Dispatch> prepared_;
  std::vector<Step> steps_;
  std::vector<providers::Observer*> observers_;
};

/// One use for each distinct range, so that a replay's bookkeeping does not grow with its launches.
std::vector<BufferUse> combine_uses(const std::vector<Call>& calls) {
  std::vector<BufferUse> uses;
  std::map<std::tuple<const BufferState*, std::size_t, std::size_t>, std::size_t> places;
  const auto combined = [&](const BufferUse& use) -> BufferUse& {
    const auto [entry, is_new] =
        places.try_emplace({use.buffer, use.range.begin, use.range.end}, uses.size());
    if (is_new) uses.push_back({.buffer = use.buffer, .range = use.range});
    return uses[entry->second];
  };
  for (const Call& call : calls) {
    for (const BufferUse& use : call.arguments.buffers) {
      BufferUse& all = combined(use);
      if (use.reads && !all.reads) all.writes_first = all.writes;
      all.reads |= use.reads;
    }
    for (const BufferUse& use : call.arguments.buffers) combined(use).writes |= use.writes;
  }
  return uses;
}

}  // namespace

Event replay_on(const QueueLease& lease, const Sequence& sequence) {
  const std::shared_ptr<SequenceState>& state = Access::state(sequence);
  if (!state || state->dispatch_count == 0) return {};
  std::shared_ptr<const SequencePlan> plan;
  {
    const Lock lock = lock_runtime();
    plan = state->plans[&lease.queue];
  }
  std::shared_ptr<Launch> replay = std::make_shared<Replay>(*state, lease.queue, std::move(plan));
  Launch::submit(replay, lease, state->uses);
  return Access::make<Event>(std::move(replay));
}

struct RecorderState {
  /// Guarded by the runtime's lock.
  std::vector<Call> calls;
  std::vector<std::shared_ptr<BufferState>> buffers;
};

}  // namespace detail

std::size_t Sequence::size() const noexcept { return state_ ? state_->calls->size() : 0; }

Recorder::Recorder() : state_(std::make_shared<detail::RecorderState>()) {}

void Recorder::submit(const Kernel& kernel, const LaunchShape& shape,
                      std::span<const Argument> arguments) const {
  detail::Call call(kernel, shape, arguments);
  const detail::Lock lock = detail::lock_runtime();
  for (const detail::BufferUse& use : call.arguments.buffers)
    state_->buffers.push_back(use.buffer->shared_from_this());
  state_->calls.push_back(std::move(call));
}

Sequence Recorder::finish() const {
  detail::RecorderState recorded;
  {
    const detail::Lock lock = detail::lock_runtime();
    std::swap(recorded, *state_);
  }
  auto state = std::make_shared<detail::SequenceState>();
  state->uses = detail::combine_uses(recorded.calls);
  state->dispatch_count =
      static_cast<std::size_t>(std::ranges::count_if(recorded.calls, &detail::Call::has_items));
  state->calls = std::make_shared<const std::vector<detail::Call>>(std::move(recorded.calls));
  state->buffers = std::move(recorded.buffers);
  return detail::Access::make<Sequence>(std::move(state));
}

}  // namespace kw
