#include "python/grains/callback.hpp"

#include <memory>

#include <kernway/base/error.hpp>

namespace kw::python {
namespace {

thread_local bool holds_up_silo = false;

}  // namespace

void hold_up_silo(const std::function<void()>& call) {
  const nb::gil_scoped_acquire locked;
  const std::unique_ptr<bool, void (*)(bool*)> restore(&holds_up_silo, [](bool* flag) { *flag = false; });
  holds_up_silo = true;
  call();
}

void refuse_if_holding_up_silo() {
  if (holds_up_silo) throw Error("a clock or a migration cannot call a silo, which waits for it");
}

}  // namespace kw::python
