#include <kernway/runtime/buffer.hpp>

#include <algorithm>
#include <bit>
#include <cstring>

#include <fmt/format.h>

#include "runtime/buffer_state.hpp"
#include "runtime/scheduler.hpp"

namespace kw {
namespace {

constexpr std::size_t max_alignment = std::size_t{1} << 30;

void copy(std::span<const std::byte> from, std::span<std::byte> to) {
  if (!from.empty()) std::memcpy(to.data(), from.data(), from.size());
}

// An empty buffer has no state.
template <class Byte>
void lend(const detail::BufferUse& use, const std::function<void(std::span<Byte>)>& borrower) {
  if (!use.buffer) return borrower({});
  const providers::HostMemory& memory = use.buffer->memory;
  detail::Scheduler::instance().lend(use, [&] { borrower({memory.data(), memory.size()}); });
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
  if (bytes > 0)
    state_ = std::make_shared<detail::BufferState>(bytes, std::max(alignment, default_alignment));
}

std::size_t UntypedBuffer::size_bytes() const noexcept { return state_ ? state_->memory.size() : 0; }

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
  lend({.buffer = state_, .reads = true}, reader);
}

void UntypedBuffer::update_in_place(const std::function<void(std::span<std::byte>)>& updater) {
  lend({.buffer = state_, .reads = true, .writes = true}, updater);
}

void UntypedBuffer::write_in_place(const std::function<void(std::span<std::byte>)>& writer) {
  lend({.buffer = state_, .writes = true}, writer);
}

}  // namespace kw
