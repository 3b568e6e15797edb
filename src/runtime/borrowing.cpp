#include "runtime/borrowing.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "runtime/access.hpp"
#include "runtime/call.hpp"
#include "runtime/claim.hpp"
#include "runtime/movement.hpp"
#include "runtime/placement.hpp"
#include "runtime/recipe.hpp"
#include "runtime/scheduler.hpp"
#include "runtime/snapshot.hpp"

namespace kw::detail {
namespace {

constexpr std::size_t usual_alignment = UntypedBuffer::default_alignment;

BufferUse reading_of(const UntypedBuffer& view) {
  const BufferSlice& slice = Access::state(view);
  return {.buffer = slice.buffer.get(), .range = {slice.offset, slice.offset + slice.size}, .reads = true};
}

void wait_for_users(Lock& lock, const BufferState& buffer) {
  Fences users;
  buffer.segments.for_each(buffer.whole(), [&](const Segment& segment) {
    for (const Copy& copy : segment.copies) copy.add_users_to(users);
  });
  if (users.passed()) return;
  const Unlocked unlocked(lock);
  users.wait();
}

std::exception_ptr first_error_in(const BufferUse& use) {
  const Moment now = Scheduler::instance().now();
  std::exception_ptr error;
  const auto look = [&](const std::shared_ptr<const Verdict>& verdict) {
    if (!verdict || !verdict->is_known) return;
    for (const auto& failure : verdict->failures) {
      if (!error && failure->spoils_reading_at(now)) error = failure->error();
    }
  };
  use.buffer->segments.for_each(use.range, [&](const Segment& segment) { look(segment.verdict); });
  return error;
}

void leave_the_log(Lock& lock, const BufferUse& use) {
  while (use.buffer->is_journaled) {
    std::optional<Damage> damage;
    {
      const Claim claim(lock, Claim::Kind::use, {&use, 1});
      damage = secure(lock, *use.buffer, use.range);
    }
    if (!damage) return;
    repair(lock, std::move(*damage));
  }
}

Block block_of(const BufferState& buffer) {
  return {.memory = buffer.lender->memory, .bytes = buffer.size, .is_borrowed = true};
}

void return_to_host(Lock& lock, const BufferUse& use) {
  BufferState& buffer = *use.buffer;
  bring_to_host(lock, buffer, use.range);
  auto* home = reinterpret_cast<std::byte*>(buffer.lender->memory);
  if (buffer.host_memory->data() == home) return;
  const Unlocked unlocked(lock);
  std::memcpy(home + use.range.begin, buffer.host_memory->data() + use.range.begin, use.range.size());
}

void return_to_device(Lock& lock, const BufferUse& use) {
  BufferState& buffer = *use.buffer;
  DeviceState& device = *buffer.lender->device;
  device.throw_if_lost();
  // An eviction or a reset may have taken the owner's block away, and a launch then found it another.
  if (const auto site = buffer.site_for(device);
      site && buffer.place(*site, 0).memory != buffer.lender->memory) {
    for (const Range& range : only_current_at(buffer, *site)) bring_to_host(lock, buffer, range);
    buffer.detach(*site);
  }
  if (!buffer.site_for(device)) buffer.attach(device, block_of(buffer));
  const Site site = buffer.site_for(device).value();
  bring_to_device(lock, buffer, use.range, site, device.transfer_queue());
  wait_for_users(lock, buffer);
  if (is_current_at(buffer, use.range, site)) return;
  throw DeviceError("the results could not be copied into the memory of " + device.id,
                    FailureClass::transient, FailureEffect::may_have_written);
}

/// Returns the error that spoils the view.
std::exception_ptr return_view(Lock& lock, const BufferUse& use) {
  try {
    leave_the_log(lock, use);
    const bool is_on_device = use.buffer->lender->device != nullptr;
    const Claim claim(lock, Claim::Kind::use, {&use, 1}, use.buffer->lender->device);
    (is_on_device ? return_to_device : return_to_host)(lock, use);
    return first_error_in(use);
  } catch (const Error&) {
    return std::current_exception();
  }
}

void forget_lender(Lock& lock, BufferState& buffer) {
  const BufferUse use{.buffer = &buffer, .range = buffer.whole(), .writes = true};
  const Claim claim(lock, Claim::Kind::use, {&use, 1});
  drop_recipes(lock, buffer, use.range);
  preserve_snapshots(lock, buffer, use.range);
  for (Site site = 1; site <= buffer.replica_count(); ++site) {
    if (buffer.site_for(buffer.device_at(site))) buffer.detach(site);
  }
  buffer.host_memory.reset();
  buffer.lender.reset();
  buffer.segments.update(use.range, [](Segment& segment) {
    segment.mark_written(host_site);
    segment.is_zero = true;
  });
}

}  // namespace

UntypedBuffer borrow(const Lender& lender, std::size_t size, std::size_t alignment) {
  alignment = std::max(alignment, std::min<std::size_t>(lender.memory & -lender.memory, usual_alignment));
  // Nothing touches the bytes before the first, since no view holds them.
  const std::size_t lead = lender.memory % alignment;
  auto buffer = std::make_shared<BufferState>(lead + size, alignment);
  buffer->lender = {.memory = lender.memory - lead, .device = lender.device};
  if (lender.device == nullptr) {
    buffer->host_memory = std::make_shared<providers::HostMemory>(providers::HostMemory::borrowing(
        {reinterpret_cast<std::byte*>(buffer->lender->memory), buffer->size}));
    buffer->segments.update(buffer->whole(), [](Segment& segment) { segment.is_zero = false; });
  } else {
    lender.device->open();
    const Lock lock = lock_runtime();
    buffer->attach(*lender.device, block_of(*buffer));
    buffer->segments.update({lead, lead + size},
                            [](Segment& segment) { segment.mark_written(host_site + 1); });
  }
  return Access::make<UntypedBuffer>(BufferSlice{std::move(buffer), lead, size});
}

Restitution give_back(const UntypedBuffer& whole, std::span<const UntypedBuffer> written) {
  const std::shared_ptr<BufferState>& owner = Access::state(whole).buffer;
  BufferState& buffer = *owner;
  Restitution outcome;
  Lock lock = lock_runtime();
  wait_for_users(lock, buffer);
  const bool has_stayed =
      buffer.replica_count() == 0 && !buffer.is_journaled && buffer.serial(host_site) == 0;
  for (const UntypedBuffer& view : written) {
    const BufferUse use = reading_of(view);
    const std::exception_ptr error = has_stayed ? first_error_in(use) : return_view(lock, use);
    if (!outcome.error) outcome.error = error;
  }
  for (Site site = 1; site <= buffer.replica_count(); ++site)
    outcome.is_haunted |= buffer.device_at(site).is_lost() && !buffer.device_at(site).is_isolated;
  if (has_stayed && std::cmp_equal(owner.use_count(), written.size() + 1)) return outcome;
  try {
    forget_lender(lock, buffer);
  } catch (const Error&) {
    outcome.is_haunted = true;  // By the log, which could not copy it.
  }
  return outcome;
}

Event launch_on_bare_arrays(const Queue& queue, const Kernel& kernel, const LaunchShape& shape,
                            std::span<const Argument> arguments, std::span<const BareArray> arrays) {
  const QueueLease& lease = *Access::state(queue);
  lease.queue.device.open();
  const std::vector<Argument> all = with_variables(kernel, arguments);
  Call call(kernel, shape, all.empty() ? arguments : std::span(all));
  for (const BareArray& array : arrays) {
    providers::Binding& binding = call.arguments.bindings[array.parameter];
    binding.place = {array.memory, 0};
    binding.length = array.size / call.kernel->function.parameters[array.parameter].layout.size;
  }
  return launch_on(lease, std::move(call));
}

void move_into_own_pages(Lock& lock, BufferState& buffer) {
  const std::shared_ptr<const providers::HostMemory> borrowed = buffer.host_memory;
  if (!borrowed || reinterpret_cast<std::uintptr_t>(borrowed->data()) != buffer.lender->memory) return;
  wait_for_users(lock, buffer);
  preserve_snapshots(lock, buffer, buffer.whole());
  buffer.replace_host_memory(lock);
  const Unlocked unlocked(lock);
  std::memcpy(buffer.host_memory->data(), borrowed->data(), buffer.size);
}

void take_checkpoint(const UntypedBuffer& buffer) {
  if (buffer.size_bytes() == 0) return;
  Lock lock = lock_runtime();
  leave_the_log(lock, reading_of(buffer));
}

bool has_stayed_on_host(const UntypedBuffer& buffer) {
  const BufferState* state = Access::state(buffer).buffer.get();
  const Lock lock = lock_runtime();
  return state == nullptr || (state->replica_count() == 0 && !state->is_journaled);
}

DeviceState* holder_of(const UntypedBuffer& buffer) {
  const BufferUse use = reading_of(buffer);
  const Lock lock = lock_runtime();
  if (use.buffer == nullptr || is_current_at(*use.buffer, use.range, host_site)) return nullptr;
  for (Site site = 1; site <= use.buffer->replica_count(); ++site) {
    if (is_current_at(*use.buffer, use.range, site)) return &use.buffer->device_at(site);
  }
  return nullptr;
}

bool read_on_device(const UntypedBuffer& buffer, DeviceState& device,
                    const std::function<void(providers::Place)>& reader) {
  const BufferUse use = reading_of(buffer);
  if (use.buffer == nullptr) return false;
  Lock lock = lock_runtime();
  const Claim claim(lock, Claim::Kind::use, {&use, 1}, &device);
  wait_for_users(lock, *use.buffer);
  const std::optional<Site> site = use.buffer->site_for(device);
  if (!site || device.is_lost() || !is_current_at(*use.buffer, use.range, *site) || first_error_in(use))
    return false;
  const providers::Place place = use.buffer->place(*site, use.range.begin);
  const Unlocked unlocked(lock);
  reader(place);
  return true;
}

}  // namespace kw::detail
