#include "runtime/preloading.hpp"

#include "runtime/access.hpp"
#include "runtime/claim.hpp"
#include "runtime/device_state.hpp"
#include "runtime/movement.hpp"
#include "runtime/placement.hpp"

namespace kw::detail {
namespace {

/// A buffer with memory on a device, which no reset or eviction takes away while this exists.
class Berth {
 public:
  Berth(const BufferSlice& slice, DeviceState& device)
      : use{.buffer = slice.buffer.get(), .range = {slice.offset, slice.offset + slice.size}, .writes = true},
        claim_(lock, Claim::Kind::use, {&use, 1}, &device) {
    device.throw_if_lost();
    site = place_buffer(lock, *use.buffer, device.transfer_queue());
  }

  void wait_for_users() {
    Fences users;
    use.buffer->segments.for_each(use.range,
                                  [&](const Segment& segment) { segment.copies[site].add_users_to(users); });
    const Unlocked unlocked(lock);
    users.wait();
  }

  Lock lock = lock_runtime();
  const BufferUse use;
  Site site = host_site;

 private:
  const Claim claim_;
};

}  // namespace

void start_upload(const UntypedBuffer& buffer, DeviceState& device) {
  Berth berth(Access::state(buffer), device);
  bring_to_device(berth.lock, *berth.use.buffer, berth.use.range, berth.site, device.transfer_queue());
}

void finish_upload(const UntypedBuffer& buffer, DeviceState& device) {
  Berth berth(Access::state(buffer), device);
  bring_to_device(berth.lock, *berth.use.buffer, berth.use.range, berth.site, device.transfer_queue());
  berth.wait_for_users();
  Segments& segments = berth.use.buffer->segments;
  segments.tidy();
  segments.for_each(berth.use.range, [&](const Segment& segment) {
    const Copy& copy = segment.copies[berth.site];
    if (copy.filling && copy.filling->is_bad())
      std::rethrow_exception(copy.filling->failures.front()->error());
  });
}

bool read_file_on_device(const UntypedBuffer& buffer, DeviceState& device, const std::string& path,
                         std::uint64_t offset) {
  Berth berth(Access::state(buffer), device);
  // A block from the pool may still serve the kernels of its last buffer.
  berth.wait_for_users();
  const Range& range = berth.use.range;
  const providers::Place to = berth.use.buffer->place(berth.site, range.begin);
  {
    const Unlocked unlocked(berth.lock);
    if (!device.call([&] { return device.executor().read_file(path, offset, to, range.size()); }))
      return false;
  }
  berth.use.buffer->segments.update(range, [&](Segment& segment) { segment.mark_written(berth.site); });
  return true;
}

}  // namespace kw::detail
