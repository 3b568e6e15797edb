// Buffers over memory that someone else owns, such as Python's arrays. One thread uses such a buffer, and its
// owner leaves the memory alone until give_back() has returned. Call these without the runtime's lock.
#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <optional>
#include <span>

#include <kernway/runtime/buffer.hpp>
#include <kernway/runtime/queue.hpp>

#include "runtime/buffer_state.hpp"

namespace kw::detail {

/// `size` is not 0. A view suits a type of up to `alignment` if its address does.
UntypedBuffer borrow(const Lender& lender, std::size_t size, std::size_t alignment);

struct Restitution {
  /// What reading the written views would throw.
  std::exception_ptr error;
  /// A device that was given up may yet touch the memory, so it must never be freed.
  bool is_haunted = false;
};

/// Waits for all users of a borrowed buffer, and brings the written views of it into the owner's memory.
/// Handles that remain then see zeros.
Restitution give_back(const UntypedBuffer& whole, std::span<const UntypedBuffer> written);

/// Host memory that a kernel uses with no buffer around it, and so unknown to all other launches.
struct BareArray {
  /// It has no fixed length, and its type suits the memory's address and size.
  std::size_t parameter = 0;
  providers::Memory memory = 0;
  std::size_t size = 0;
};

/// Far cheaper than borrowing, but only for the CPU, which runs all launches in place and in order. The
/// arguments have empty buffers where the arrays belong. The caller must wait for the event, whatever
/// happens.
Event launch_on_bare_arrays(const Queue& queue, const Kernel& kernel, const LaunchShape& shape,
                            std::span<const Argument> arguments, std::span<const BareArray> arrays);

/// For a device that maps only the runtime's own pages. The caller holds a Claim.
void move_into_own_pages(Lock& lock, BufferState& buffer);

/// Waits for the bytes that a bridge wrote, and takes them out of its log, which then needs none of their
/// inputs.
void take_checkpoint(const UntypedBuffer& buffer);

/// Whether no device with memory of its own, and no bridge, has used it.
bool has_stayed_on_host(const UntypedBuffer& buffer);

/// The device that has all of the latest bytes while the host has not; else null.
DeviceState* holder_of(const UntypedBuffer& buffer);

/// Shows the bytes on that device once they are written. Returns false, and does nothing, if it lacks some,
/// or if reading them might throw.
bool read_on_device(const UntypedBuffer& buffer, DeviceState& device,
                    const std::function<void(providers::Place)>& reader);

}  // namespace kw::detail
