#include "grains/ring/steward.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "bridge/core.hpp"
#include "grains/engine.hpp"
#include "providers/cpu/beacon.hpp"
#include "providers/cpu/host.hpp"
#include "runtime/access.hpp"

namespace kw::detail {
namespace {

using namespace std::chrono_literals;

/// A visit takes the queue's cache lines from the callers, so it is rare while they collect their own
/// results.
constexpr auto between_visits = 2us;
constexpr auto between_visits_beside_callers = 100us;
constexpr auto between_yields = 20us;
constexpr std::chrono::milliseconds longest_pause_after_failures = 1s;

std::shared_ptr<const PrintSink> print_sink_of(const Bridge& bridge) {
  const Lock lock = lock_runtime();
  return Access::state(bridge)->core->print_sink;
}

}  // namespace

Steward::Steward(RingQueue& queue, Kernel kernel, const RingShape& shape)
    : queue_(queue),
      kernel_(std::move(kernel)),
      layout_{shape.mailbox_words(), ring_cursor_words + queue.keys.size() * shape.row_words(),
              ring_stop_word, ring_begun_word},
      overseer_(queue.population->engine.bridge.options().launch_timeout) {
  const auto has_tried = std::make_shared<std::promise<void>>();
  const std::future<void> tried = has_tried->get_future();
  thread_ = providers::cpu::start_worker_thread([this, has_tried] { run(*has_tried); });
  tried.wait();
}

void Steward::run(std::promise<void>& has_tried) {
  RingQueue::Call call = queue_.wait_for_call(false);
  if (call.device != nullptr) answer(call);
  has_tried.set_value();
  while (call.device != nullptr && (call = queue_.wait_for_call(is_warm())).device != nullptr) answer(call);
  move_out("it is closed", false);
}

bool Steward::is_warm() const {
  return std::chrono::steady_clock::now() - last_busy_ <= queue_.options.idle_timeout;
}

void Steward::answer(const RingQueue::Call& call) {
  try {
    if (residence_ && residence_->has_notice()) move_out(tried_->id + " was reset or closed", false);
    if (call.device != tried_) {
      if (residence_) move_out("its grains are moving to " + call.device->id, false);
      pause_ = {};
      move_in(*call.device);
    } else if (!residence_ && call.misses_loop && std::chrono::steady_clock::now() >= next_try_) {
      move_in(*call.device);
    }
    if (residence_ && call.has_work) stay(*residence_);
  } catch (const UnsupportedError& error) {
    next_try_ = SteadyTime::max();
    move_out(error.what(), false);
  } catch (const std::exception& error) {
    const bool is_fault = residence_ && !residence_->has_notice();
    next_try_ = std::chrono::steady_clock::now() + pause_;
    pause_ = std::clamp(2 * pause_, 1ms, longest_pause_after_failures);
    move_out(error.what(), is_fault);
  }
}

void Steward::move_in(DeviceState& device) {
  tried_ = &device;
  next_try_ = {};
  const Engine& engine = queue_.population->engine;
  if (engine.options.store && engine.options.store->replies == Delivery::after_commit)
    throw UnsupportedError("the silo's replies wait for their commit");
  residence_.emplace(device, kernel_, layout_, print_sink_of(engine.bridge),
                     [this] { queue_.call_steward(); });
  queue_.note_loop_on(device);
}

void Steward::move_out(std::string why, bool is_fault) {
  queue_.note_no_loop(std::move(why), is_fault);
  residence_.reset();
}

void Steward::stay(const Residence& residence) {
  const std::optional<std::vector<Word>> table = queue_.connect(residence.mailbox());
  if (!table) return;
  if (!table->empty()) residence.write_table(*table);
  if (!residence.start()) return std::this_thread::sleep_for(50us);
  queue_.note_launch();
  attend(residence);
  queue_.note_parked();
  pause_ = {};
}

void Steward::attend(const Residence& residence) {
  const Overseer::Watch watch(overseer_, residence);
  const SteadyTime start = std::chrono::steady_clock::now();
  SteadyTime next_visit = start + between_visits;
  SteadyTime last_yield = start;
  bool is_parking = false;
  while (residence.advance()) {
    const SteadyTime now = std::chrono::steady_clock::now();
    if (now < next_visit) continue;
    const std::optional<RingQueue::Visit> visit = queue_.try_visit();
    const std::uint64_t turns = visit ? visit->turns - std::exchange(turns_seen_, visit->turns) : 0;
    if (visit) {
      if (turns > 0 || visit->has_work) last_busy_ = now;
      if (turns > 0 || (!visit->has_work && !is_parking)) overseer_.note_life();
      is_parking |= visit->must_park || now - last_busy_ > queue_.options.idle_timeout ||
                    (now - start > queue_.options.residency && (turns > 0 || !visit->has_work));
      if (is_parking) residence.park();
    }
    const bool has_company = visit && turns > visit->collected + 1;
    // Whoever waits for these results, or holds the lock, may need this core.
    if (!has_company && (now - last_yield > between_yields || (visit && visit->collected > 0))) {
      std::this_thread::yield();
      last_yield = now;
    }
    next_visit =
        std::chrono::steady_clock::now() + (has_company ? between_visits_beside_callers : between_visits);
  }
}

}  // namespace kw::detail
