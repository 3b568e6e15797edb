#include "providers/isolation/remote_code.hpp"

#include <bit>

namespace kw::providers::isolation {

RemoteCode::RemoteCode(Worker& worker, const Module& module)
    : worker_(worker), sites_(sites_of(module)), handle_(worker.call<Handle>(Call::load, module.image())) {}

RemoteCode::~RemoteCode() {
  try {
    worker_.call(Call::unload, handle_);
  } catch (const std::exception&) {  // NOLINT(*-empty-catch): the code goes with the worker.
  }
}

void RemoteCode::prepare(const Dispatch& dispatch) const {
  constexpr std::size_t max_remembered = 4096;
  worker_.throw_if_lost();
  Likeness likeness{dispatch.kernel, dispatch.dynamic_shared_bytes};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    likeness.at(2 + axis) = dispatch.group_size.at(axis);
    // Limits are mostly powers of two, so each of those is the largest of its kind.
    likeness.at(5 + axis) = std::bit_width(dispatch.items.at(axis) - 1);
  }
  if (dispatch.window) {
    likeness.at(8) = dispatch.window->first != 0;
    likeness.at(9) = std::bit_width(dispatch.window->end - dispatch.window->first);
  }
  std::unique_lock lock(mutex_);
  if (accepted_.contains(likeness)) return;
  lock.unlock();

  Writer request;
  add_dispatch(request.start(Call::prepare), handle_, dispatch);
  worker_.call_on(*worker_.lease_channel(), request);

  lock.lock();
  if (accepted_.size() == max_remembered) accepted_.clear();
  accepted_.insert(likeness);
}

}  // namespace kw::providers::isolation
