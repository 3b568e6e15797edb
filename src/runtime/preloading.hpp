// Puts a new buffer's bytes on a device ahead of any launch. The device is open and has memory of its own,
// the buffer is not empty, and no launch has used it. All of these throw the device's errors.
#pragma once

#include <cstdint>
#include <string>

#include <kernway/runtime/buffer.hpp>

namespace kw::detail {

class DeviceState;

/// Queues the copy of what the device lacks.
void start_upload(const UntypedBuffer& buffer, DeviceState& device);
/// The same, and returns once the device has it all.
void finish_upload(const UntypedBuffer& buffer, DeviceState& device);

/// Fills the buffer through Executor::read_file, so that only the device has its bytes. If this returns false
/// or throws, the buffer is as it was.
bool read_file_on_device(const UntypedBuffer& buffer, DeviceState& device, const std::string& path,
                         std::uint64_t offset);

}  // namespace kw::detail
