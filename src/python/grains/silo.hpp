#pragma once

#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

#include <kernway/grains/silo.hpp>

#include "python/core/blocking.hpp"
#include "python/grains/callback.hpp"

namespace kw::python {

/// Shared, since a wait that Ctrl-C has ended goes on by itself.
struct SharedSilo {
  std::shared_ptr<const Silo> silo;
};

/// For the option on_failure. `listener` takes the grain type's name, the key and the exception.
std::function<void(const GrainFailure&)> failure_listener(nb::handle listener);

/// For a call that does not wait for the silo's thread. It may still need a lock, or the clock.
template <class Work>
auto call_silo(const Work& work) {
  refuse_if_holding_up_silo();
  const nb::gil_scoped_release unlocked;
  return work();
}

/// For one that does. As with run_or_leave, `work` owns what it uses.
template <class Work>
auto wait_for_silo(Work work) {
  refuse_if_holding_up_silo();
  if constexpr (std::is_void_v<decltype(work())>) {
    run_or_leave(std::move(work));
  } else {
    return patiently(std::move(work));
  }
}

}  // namespace kw::python
