#include <kernway/runtime/buffer.hpp>

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>

#include <fmt/format.h>

#include "runtime/buffer_state.hpp"
#include "runtime/claim.hpp"
#include "runtime/movement.hpp"
#include "runtime/placement.hpp"
#include "runtime/recipe.hpp"
#include "runtime/scheduler.hpp"
#include "runtime/snapshot.hpp"

namespace kw {
namespace {

constexpr std::size_t max_alignment = std::size_t{1} << 30;

void copy(std::span<const std::byte> from, std::span<std::byte> to) {
  if (!from.empty()) std::memmove(to.data(), from.data(), from.size());
}

void throw_if_spoilt(const detail::BufferUse& use) {
  const detail::Moment now = detail::Scheduler::instance().now();
  use.buffer->segments.for_each(use.range, [&](const detail::Segment& segment) {
    if (!segment.verdict) return;
    for (const auto& failure : segment.verdict->failures) {
      if (failure->spoils_reading_at(now)) failure->report(now);
    }
  });
}

/// Waits only for the commands that use the host's own copy.
void wait_for_host_copy(detail::Lock& lock, const detail::BufferUse& use) {
  detail::Fences fences;
  use.buffer->segments.for_each(use.range, [&](const detail::Segment& segment) {
    const detail::Copy& copy = segment.copies[detail::host_site];
    fences.add(copy.write);
    if (use.writes) fences.add(copy.reads);
  });
  if (fences.passed()) return;
  const detail::Unlocked unlocked(lock);
  fences.wait();
}

enum class Intent : std::uint8_t { read, update, write };

template <class Byte>
void lend(detail::BufferSlice slice, Intent intent, const std::function<void(std::span<Byte>)>& borrower) {
  if (!slice.buffer) return borrower({});
  detail::BufferState& buffer = *slice.buffer;
  const detail::BufferUse use{.buffer = &buffer,
                              .range = {slice.offset, slice.offset + slice.size},
                              .reads = intent != Intent::write,
                              .writes = intent != Intent::read};
  detail::Lock lock = detail::lock_runtime();
  limit_segments(lock, buffer);
  std::optional<detail::Claim> claim;
  while (true) {
    claim.emplace(lock, detail::Claim::Kind::use, std::span(&use, 1));
    std::optional<detail::Damage> damage = use.reads ? secure(lock, buffer, use.range) : std::nullopt;
    if (!damage) break;
    claim.reset();
    repair(lock, std::move(*damage));
  }
  buffer.allocate_host_memory(lock);
  if (use.reads) bring_to_host(lock, buffer, use.range);
  wait_for_host_copy(lock, use);
  if (use.reads) throw_if_spoilt(use);

  if (use.writes) {
    drop_recipes(lock, buffer, use.range);
    preserve_snapshots(lock, buffer, use.range);
    // If the borrower throws, the copies must still agree: bytes that the host lacked keep their old values.
    buffer.segments.update(use.range, [](detail::Segment& segment) {
      if (segment.copies[detail::host_site].is_current) segment.mark_written(detail::host_site);
    });
  }
  const std::span<Byte> bytes(buffer.host_memory->data() + slice.offset, slice.size);
  claim->begin_loan();
  {
    const detail::Unlocked unlocked(lock);
    borrower(bytes);
  }
  if (use.writes) {
    buffer.segments.update(use.range, [](detail::Segment& segment) {
      segment.mark_written(detail::host_site);
      segment.verdict.reset();
    });
  }
}

}  // namespace

UntypedBuffer::UntypedBuffer(std::size_t count, std::size_t element_size, std::size_t alignment) {
  std::ptrdiff_t bytes = 0;
  if (__builtin_mul_overflow(count, element_size, &bytes)) {
    throw Error(fmt::format("cannot allocate {} elements of {} bytes: no address space is that large", count,
                            element_size));
  }
  if (!std::has_single_bit(alignment) || alignment > max_alignment) {
    throw Error(fmt::format("a buffer's alignment must be a power of two up to 2^30, but is {}", alignment));
  }
  if (bytes == 0) return;
  const auto size = static_cast<std::size_t>(bytes);
  providers::HostMemory::check_size(size);
  state_ = {std::make_shared<detail::BufferState>(size, std::max(alignment, default_alignment)), 0, size};
}

UntypedBuffer UntypedBuffer::slice(std::size_t first, std::size_t count, std::size_t element_size) const {
  const std::size_t length = size_bytes() / element_size;
  if (first > length || count > length - first) {
    throw Error(fmt::format("cannot view {} elements from index {} of a buffer of {} elements", count, first,
                            length));
  }
  UntypedBuffer part;
  if (count > 0) part.state_ = {state_.buffer, state_.offset + first * element_size, count * element_size};
  return part;
}

void UntypedBuffer::read(std::span<std::byte> destination) const {
  if (destination.size() != size_bytes()) {
    throw Error(fmt::format("cannot read a buffer of {} bytes into {} bytes: the sizes must be equal",
                            size_bytes(), destination.size()));
  }
  read_in_place([&](std::span<const std::byte> bytes) { copy(bytes, destination); });
}

void UntypedBuffer::write(std::span<const std::byte> source) {
  if (source.size() != size_bytes()) {
    throw Error(fmt::format("cannot write {} bytes to a buffer of {} bytes: the sizes must be equal",
                            source.size(), size_bytes()));
  }
  write_in_place([&](std::span<std::byte> bytes) { copy(source, bytes); });
}

void UntypedBuffer::read_in_place(const std::function<void(std::span<const std::byte>)>& reader) const {
  lend(state_, Intent::read, reader);
}

void UntypedBuffer::update_in_place(const std::function<void(std::span<std::byte>)>& updater) {
  lend(state_, Intent::update, updater);
}

void UntypedBuffer::write_in_place(const std::function<void(std::span<std::byte>)>& writer) {
  lend(state_, Intent::write, writer);
}

}  // namespace kw
