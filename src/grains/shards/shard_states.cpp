#include "grains/shards/shard_states.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "bridge/error_as.hpp"
#include "grains/prefetch.hpp"
#include "runtime/access.hpp"

namespace kw::detail {
namespace {

constexpr std::size_t states_ahead = 16;

}  // namespace

ShardStates::ShardStates(Placement& placement, const TurnKernel& kernel)
    : tenancy(placement, Access::state(kernel.kernel).get()),
      options_(placement.options),
      kernel_(kernel),
      launcher_(kernel) {}

void ShardStates::start(const Batch& batch) {
  needs_rebuilding_ |= tenancy.return_if_possible();
  if (batch.slots > capacity_) {
    // A host's untouched pages cost nothing, but a device's do.
    capacity_ = batch.slots + (tenancy.seat().is_host ? batch.slots : batch.slots / 2);
    empty_log();
    needs_rebuilding_ = true;
  }
  launch(batch);
}

void ShardStates::launch(const Batch& batch) {
  if (needs_rebuilding_) persist([] {});
  launch_error_ = nullptr;
  try {
    launcher_.launch(tenancy.seat().queue(), batch, states_,
                     mirror_ ? TurnLauncher::Undo::none : TurnLauncher::Undo::keep);
  } catch (const Error&) {
    launch_error_ = std::current_exception();
  }
}

std::exception_ptr ShardStates::finish(const Batch& batch, std::vector<Word>& outbox) {
  for (int timeouts = 0;; launch(batch)) {
    try {
      if (launch_error_) std::rethrow_exception(launch_error_);
      launcher_.wait();
      launcher_.append_outbox(outbox);
      break;
    } catch (const Error&) {
      const std::exception_ptr error = std::current_exception();
      launcher_.undo(batch, states_);
      launcher_.clear();
      needs_rebuilding_ = true;
      const std::optional<TimeoutError> timeout = error_as<TimeoutError>(error);
      // The CPU can tell an endless handler from a hang. Elsewhere only a second timeout points to one.
      const bool is_endless = timeout && timeout->failure_class() != FailureClass::transient &&
                              (timeout->failure_class() == FailureClass::kernel_bug || ++timeouts > 1);
      if (is_endless || error_as<KernelError>(error)) return error;
      tenancy.failed(error);
    }
  }
  slots_ = batch.slots;
  tenancy.succeeded();
  if (mirror_) remember(batch);
  return nullptr;
}

void ShardStates::remember(const Batch& batch) {
  constexpr std::size_t small_log = std::size_t{1} << 20U;
  log_.push_back(batch);
  log_bytes_ += batch.bytes();
  // Once the log is as large as the states, downloading them costs no more than uploading it did.
  if (log_bytes_ > std::max(slots_ * kernel_.state_bytes, small_log) ||
      std::cmp_greater_equal(log_bytes_ >> 20U, options_.max_replay_mb) ||
      std::cmp_greater_equal(log_.size(), options_.max_replay_launches)) {
    empty_log();
  }
}

void ShardStates::persist(const std::function<void()>& step) {
  while (true) {
    try {
      if (needs_rebuilding_) rebuild();
      return step();
    } catch (const Error&) {
      launcher_.clear();
      needs_rebuilding_ = true;
      tenancy.failed(std::current_exception());
    }
  }
}

UntypedBuffer ShardStates::buffer_with(std::span<const std::byte> states) const {
  UntypedBuffer buffer(capacity_, kernel_.state_bytes, kernel_.state_alignment);
  buffer.view(0, states.size()).write(states);
  return buffer;
}

void ShardStates::rebuild() {
  Seat& seat = tenancy.seat();
  if (!mirror_ && !seat.is_host) refresh_mirror();
  if (mirror_) {
    states_ = {};
    states_ = buffer_with(*mirror_);
  } else if (states_.size_bytes() != capacity_ * kernel_.state_bytes) {
    UntypedBuffer resized;
    states_.view(0, slots_ * kernel_.state_bytes).read_in_place([&](auto all) {
      resized = buffer_with(all);
    });
    states_ = resized;
  }

  const bool is_wary = std::exchange(replays_warily_, true);
  for (std::size_t next = 0; next < log_.size();) {
    launcher_.launch(seat.queue(), log_[next], states_);
    launcher_.wait();
    if (!is_wary) {
      ++next;
      continue;
    }
    std::vector<std::byte> mirror(log_.front().slots * kernel_.state_bytes);
    states_.view(0, mirror.size()).read(mirror);
    mirror_ = std::move(mirror);
    log_bytes_ -= log_.front().bytes();
    log_.pop_front();
    tenancy.succeeded();
  }
  if (!log_.empty()) refresh_mirror();
  if (seat.is_host) mirror_.reset();
  replays_warily_ = needs_rebuilding_ = false;
}

void ShardStates::refresh_mirror() {
  // The reader is called only when the download is whole, so a failure leaves the old mirror.
  states_.view(0, slots_ * kernel_.state_bytes).read_in_place([&](std::span<const std::byte> all) {
    if (!mirror_) mirror_.emplace();
    mirror_->assign(all.begin(), all.end());
  });
  log_.clear();
  log_bytes_ = 0;
}

void ShardStates::empty_log() {
  if (log_.empty()) return;
  persist([&] {
    // A rebuild may just have done so.
    if (!log_.empty()) refresh_mirror();
  });
}

void ShardStates::lend_all(const Reader& reader) {
  empty_log();
  if (mirror_) return reader(*mirror_);
  states_.view(0, slots_ * kernel_.state_bytes).read_in_place(reader);
}

void ShardStates::gather(std::span<const std::byte> all, std::span<const std::uint32_t> slots,
                         std::span<std::byte> states) const {
  const std::size_t size = kernel_.state_bytes;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (i + states_ahead < slots.size()) prefetch(&all[slots[i + states_ahead] * size]);
    std::memcpy(&states[i * size], &all[slots[i] * size], size);
  }
}

void ShardStates::read(std::span<const std::uint32_t> slots, std::span<std::byte> states) {
  if (slots.empty()) return;
  // For a few of many, a launch that picks them out is cheaper than a download of all.
  constexpr std::size_t few = 8;
  if (log_.empty() || slots.size() * few > slots_)
    return lend_all([&](std::span<const std::byte> all) { gather(all, slots, states); });
  Batch picking{.header = {.makes_copies = true, .takes_turns = false}};
  for (const std::uint32_t slot : slots) picking.slices.push_back({slot, no_envelope, Slice::is_active});
  persist([&] {
    launcher_.launch(tenancy.seat().queue(), picking, states_);
    launcher_.wait();
    launcher_.read_copies(states);
  });
}

void ShardStates::read_all(std::span<std::byte> states) {
  lend_all([&](std::span<const std::byte> all) { std::ranges::copy(all, states.begin()); });
}

void ShardStates::retain(std::span<const std::uint32_t> slots) {
  std::vector<std::byte> kept(slots.size() * kernel_.state_bytes);
  lend_all([&](std::span<const std::byte> all) { gather(all, slots, kept); });
  // The next batch puts them on the device again.
  mirror_ = std::move(kept);
  states_ = {};
  capacity_ = slots_ = slots.size();
  needs_rebuilding_ = true;
}

void ShardStates::clear() {
  launcher_.clear();
  states_ = {};
  mirror_.reset();
  log_.clear();
  capacity_ = slots_ = log_bytes_ = 0;
  needs_rebuilding_ = true;
  tenancy.leave();
}

}  // namespace kw::detail
