#include "runtime/movement.hpp"

#include <algorithm>
#include <optional>

#include <fmt/format.h>

#include "providers/abandonment.hpp"
#include "runtime/claim.hpp"
#include "runtime/device_state.hpp"
#include "runtime/snapshot.hpp"

namespace kw::detail {
namespace {

using providers::Place;

class Transfer final : public Command, public providers::Observer {
 public:
  /// `device` is the one to blame if the transfer says that a device is lost, or null.
  Transfer(DeviceState* device, std::shared_ptr<const providers::HostMemory> host_memory)
      : device_(device), host_memory_(std::move(host_memory)) {}

  Verdict verdict;

 private:
  bool settle(Fence& /*missing*/) override { return verdict.is_known; }

  bool starting() noexcept override { return true; }
  void print(std::uint64_t /*site*/, const std::uint64_t* /*words*/) noexcept override {}
  void finished(const providers::Outcome& outcome) noexcept override {
    if (outcome.abandoned) providers::keep_for_good(host_memory_);
    host_memory_.reset();
    if (outcome.error) {
      if (device_ != nullptr) device_->notice(outcome.error);
      verdict.failures.push_back(std::make_shared<Failure>(outcome.error, true));
    }
    verdict.is_known = true;
  }

  DeviceState* device_;
  std::shared_ptr<const providers::HostMemory> host_memory_;
};

struct Source {
  enum class Kind : std::uint8_t { zeros, copy, lost };
  Kind kind;
  Site site;

  friend bool operator==(const Source&, const Source&) = default;
};

/// Neighbouring bytes that a site lacks, and that can all come from one source.
struct Gap {
  Range range;
  Source source;
};

Source source_of(const BufferState& buffer, const Segment& segment) {
  if (segment.is_zero) return {Source::Kind::zeros, host_site};
  Source source{Source::Kind::lost, host_site};
  for (Site site = 0; site < segment.copies.size(); ++site) {
    if (can_supply(buffer, segment, site)) return {Source::Kind::copy, site};
    if (segment.copies[site].is_current) source.site = site;
  }
  return source;
}

std::optional<Gap> first_gap(const BufferState& buffer, const Range& range, Site site) {
  std::optional<Gap> gap;
  if (range.begin == range.end) return gap;
  buffer.segments.all_of(range, [&](const Segment& segment) {
    if (segment.copies[site].is_usable()) return !gap;
    const Source source = source_of(buffer, segment);
    if (!gap) gap = Gap{.range = {.begin = std::max(segment.range.begin, range.begin)}, .source = source};
    if (gap->source != source) return false;
    gap->range.end = std::min(segment.range.end, range.end);
    return true;
  });
  return gap;
}

Fences fences_for(const BufferState& buffer, const Gap& gap, Site target) {
  Fences fences;
  buffer.segments.for_each(gap.range, [&](const Segment& segment) {
    fences.add(segment.copies[gap.source.site].write);
    segment.copies[target].add_users_to(fences);
  });
  return fences;
}

void wait_for(Lock& lock, const Fences& fences) {
  const Unlocked unlocked(lock);
  fences.wait();
}

/// Throws the transfer's error.
void run_now(Lock& lock, DeviceState& device, const std::shared_ptr<Transfer>& transfer,
             const std::function<providers::Ticket(providers::Queue&)>& issue) {
  device.transfer_queue().submit(lock, {}, transfer, issue);
  const Unlocked unlocked(lock);
  transfer->fence.wait();
  if (transfer->verdict.is_bad()) std::rethrow_exception(transfer->verdict.failures.front()->error());
}

void mark_arrived(BufferState& buffer, const Range& range, Site site) {
  buffer.segments.update(range, [&](Segment& segment) { segment.copies[site] = {.is_current = true}; });
}

/// Does nothing if the source is lost on the way.
void download(Lock& lock, BufferState& buffer, const Gap& gap) {
  DeviceState& device = buffer.device_at(gap.source.site);
  buffer.allocate_host_memory(lock);
  wait_for(lock, fences_for(buffer, gap, host_site));
  if (device.is_lost()) return;
  abandon_to_snapshots(lock, buffer, gap.range);
  const Place from = buffer.place(gap.source.site, gap.range.begin);
  const std::span to(buffer.host_memory->data() + gap.range.begin, gap.range.size());
  const auto transfer = std::make_shared<Transfer>(&device, nullptr);
  try {
    run_now(lock, device, transfer,
            [&](providers::Queue& queue) { return queue.download(from, to, *transfer); });
  } catch (const DeviceError&) {
    if (device.is_lost()) return;
    throw;
  }
  device.statistics.bytes_downloaded += to.size();
  mark_arrived(buffer, gap.range, host_site);
}

/// After a failure, the way through the host shows which of the two devices is at fault.
bool try_peer_copy(Lock& lock, BufferState& buffer, const Gap& gap, Site site) {
  DeviceState& owner = buffer.device_at(gap.source.site);
  DeviceState& device = buffer.device_at(site);
  {
    const Unlocked unlocked(lock);
    if (owner.provider != device.provider || owner.is_isolated ||
        !device.executor().current().reaches(owner.executor().current()))
      return false;
  }
  wait_for(lock, fences_for(buffer, gap, site));
  if (owner.is_lost()) return false;

  const Place from = buffer.place(gap.source.site, gap.range.begin);
  const Place to = buffer.place(site, gap.range.begin);
  const auto transfer = std::make_shared<Transfer>(nullptr, nullptr);
  try {
    run_now(lock, device, transfer, [&](providers::Queue& queue) {
      try {
        return queue.copy(owner.executor().current(), from, to, gap.range.size(), *transfer);
      } catch (const DeviceError&) {
        throw UnsupportedError("the copy was refused");  // So that the queue blames no device.
      }
    });
  } catch (const Error&) {
    return false;
  }
  device.statistics.bytes_copied_from_peers += gap.range.size();
  mark_arrived(buffer, gap.range, site);
  return true;
}

void give_up(Lock& lock, BufferState& buffer, const Gap& gap) {
  const DeviceState& device = buffer.device_at(gap.source.site);
  buffer.allocate_host_memory(lock);
  wait_for(lock, fences_for(buffer, gap, host_site));
  write_off(buffer, gap.range, device);
}

void fill_from_host(Lock& lock, BufferState& buffer, const Gap& gap, Site site, QueueState& queue) {
  const bool clears = gap.source.kind == Source::Kind::zeros;
  const Place to = buffer.place(site, gap.range.begin);
  const std::byte* from = clears ? nullptr : buffer.host_memory->data() + gap.range.begin;
  const auto transfer = std::make_shared<Transfer>(&queue.device, clears ? nullptr : buffer.host_memory);
  queue.submit(lock, fences_for(buffer, gap, site), transfer, [&](providers::Queue& target) {
    return clears ? target.clear(to, gap.range.size(), *transfer)
                  : target.upload({from, gap.range.size()}, to, *transfer);
  });
  transfer->verdict.due = transfer->fence;
  if (!clears) queue.device.statistics.bytes_uploaded += gap.range.size();
  buffer.segments.update(gap.range, [&](Segment& segment) {
    segment.copies[site] = {
        .is_current = true, .filling = {transfer, &transfer->verdict}, .write = transfer->fence};
    if (!clears) segment.copies[host_site].reads.add(transfer->fence);
  });
}

void close_gap_on_host(Lock& lock, BufferState& buffer, const Gap& gap) {
  if (gap.source.kind == Source::Kind::lost) {
    give_up(lock, buffer, gap);
  } else {
    download(lock, buffer, gap);
  }
}

}  // namespace

void write_off(BufferState& buffer, const Range& range, const DeviceState& device) {
  const auto verdict = std::make_shared<Verdict>();
  const DeviceError error(
      fmt::format("a buffer's only current copy was on device {}, and {}", device.id, device.cause_of_loss()),
      FailureClass::device_lost, FailureEffect::may_have_written);
  verdict->failures.push_back(std::make_shared<Failure>(std::make_exception_ptr(error), true));
  verdict->is_known = true;
  buffer.segments.update(range, [&](Segment& segment) {
    segment.mark_written(host_site);
    const bool says_so_already = segment.verdict && segment.verdict->is_bad() &&
                                 std::ranges::any_of(segment.verdict->failures, &Failure::is_lasting);
    if (!says_so_already) segment.verdict = verdict;
  });
}

bool is_current_at(const BufferState& buffer, const Range& range, Site site) {
  return buffer.segments.all_of(range,
                                [&](const Segment& segment) { return segment.copies[site].is_usable(); });
}

bool can_supply(const BufferState& buffer, const Segment& segment, Site site) {
  return segment.copies[site].is_usable() && (site == host_site || !buffer.device_at(site).is_lost());
}

void bring_to_host(Lock& lock, BufferState& buffer, const Range& range) {
  buffer.allocate_host_memory(lock);
  if (is_current_at(buffer, range, host_site)) return;
  const BufferUse use{.buffer = &buffer, .range = range, .writes = true};
  const Claim moving(lock, Claim::Kind::move, {&use, 1});
  for (Range rest = range; const std::optional<Gap> gap = first_gap(buffer, rest, host_site);) {
    close_gap_on_host(lock, buffer, *gap);
    rest.begin = gap->range.begin;
  }
}

void rescue_to_host(Lock& lock, BufferState& buffer, const Range& range) {
  const BufferUse use{.buffer = &buffer, .range = range, .writes = true};
  const Claim moving(lock, Claim::Kind::move, {&use, 1});
  for (Range rest = range; const std::optional<Gap> gap = first_gap(buffer, rest, host_site);) {
    if (gap->source.kind == Source::Kind::copy) download(lock, buffer, *gap);
    rest.begin = gap->range.end;
  }
}

void bring_to_device(Lock& lock, BufferState& buffer, const Range& range, Site site, QueueState& queue) {
  if (is_current_at(buffer, range, site)) return;
  const BufferUse use{.buffer = &buffer, .range = range, .writes = true};
  const Claim moving(lock, Claim::Kind::move, {&use, 1});
  bool has_uploaded = false;
  for (Range rest = range; const std::optional<Gap> gap = first_gap(buffer, rest, site);) {
    rest.begin = gap->range.end;
    if (gap->source.site == host_site) {
      fill_from_host(lock, buffer, *gap, site, queue);
      has_uploaded |= gap->source.kind == Source::Kind::copy;
    } else if (gap->source.kind == Source::Kind::lost || !try_peer_copy(lock, buffer, *gap, site)) {
      close_gap_on_host(lock, buffer, *gap);
      rest.begin = gap->range.begin;
    }
  }
  // An upload holds its host memory until it retires, which on a GPU needs someone to ask.
  if (has_uploaded && buffer.size >= std::size_t{1} << 16) {
    const Unlocked unlocked(lock);
    queue.poll();
  }
}

}  // namespace kw::detail
