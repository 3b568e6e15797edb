#include "providers/faults/faulty_provider.hpp"

#include <utility>

#include "providers/faults/faulty_executor.hpp"

namespace kw::providers::faults {
namespace {

class FaultyProvider final : public Provider {
 public:
  FaultyProvider(std::string name, Provider& inner) : name_(std::move(name)), inner_(inner) {}

  std::size_t device_count() override { return inner_.device_count(); }
  Description describe(std::size_t index) override { return inner_.describe(index); }
  std::unique_ptr<Executor> open(std::size_t index) override {
    return std::make_unique<FaultyExecutor>(name_, inner_.open(index));
  }
  [[nodiscard]] bool survives_fork() const override { return inner_.survives_fork(); }

 private:
  const std::string name_;
  Provider& inner_;
};

}  // namespace

std::unique_ptr<Provider> wrap(std::string name, Provider& inner) {
  return std::make_unique<FaultyProvider>(std::move(name), inner);
}

Executor& FaultyExecutor::working() const {
  if (is_lost()) std::rethrow_exception(loss(FailureEffect::not_started));
  return *inner_;
}

void FaultyExecutor::lose(std::string cause) noexcept {
  std::call_once(losing_, [&] {
    cause_of_loss_ = std::move(cause);
    is_lost_ = true;
  });
}

std::exception_ptr FaultyExecutor::loss(FailureEffect effect) const {
  return std::make_exception_ptr(DeviceError(cause_of_loss_, FailureClass::device_lost, effect));
}

bool FaultyExecutor::reaches(const Executor& peer) const {
  // A provider's devices are all wrapped, or none is.
  return inner_->reaches(*static_cast<const FaultyExecutor&>(peer).inner_);
}

bool FaultyExecutor::kill_worker() noexcept {
  if (!inner_->kill_worker()) return false;
  lose("its worker was killed");
  return true;
}

bool FaultyExecutor::abandon() noexcept {
  if (!inner_->abandon()) return false;
  lose("the device was given up, because its driver cannot stop a running kernel");
  return true;
}

}  // namespace kw::providers::faults
