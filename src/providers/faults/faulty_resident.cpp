// A stay counts as a launch. One that is under way when a plan is set counts then.
#include <atomic>
#include <optional>
#include <thread>
#include <utility>

#include "providers/faults/faulty_executor.hpp"
#include "providers/faults/plan.hpp"

namespace kw::providers::faults {
namespace {

class FaultyResident final : public Resident {
 public:
  FaultyResident(FaultyExecutor& device, std::unique_ptr<Resident> inner)
      : device_(device), inner_(std::move(inner)) {}

  std::span<std::uint64_t> mailbox() override { return inner_->mailbox(); }

  void write_table(std::span<const std::uint64_t> table) override {
    static_cast<void>(device_.working());
    inner_->write_table(table);
  }

  bool start() override {
    static_cast<void>(device_.working());
    if (!inner_->start()) return false;
    counted_under_ = no_plan;
    return true;
  }

  bool advance() override {
    if (device_.is_lost()) std::rethrow_exception(device_.loss(FailureEffect::may_have_written));
    if (is_armed && counted_under_ != plans_so_far) {
      counted_under_ = plans_so_far;
      if (const std::optional<Strike> strike = count_launch(device_.provider())) fail(*strike);
    }
    return inner_->advance();
  }

  void park() noexcept override { inner_->park(); }
  [[nodiscard]] bool has_begun() const override { return is_hanging_ || inner_->has_begun(); }

  bool cancel() noexcept override {
    is_cancelled_ = true;
    return inner_->cancel() || is_hanging_;
  }

 private:
  static constexpr std::uint64_t no_plan = ~std::uint64_t{0};

  [[noreturn]] void fail(const Strike& strike) {
    constexpr FailureEffect effect = FailureEffect::may_have_written;
    if (strike.kind == Kind::oom) throw OutOfMemoryError(strike.message + ": out of memory");
    if (strike.kind == Kind::hang) hang(strike);
    // So that the kernel has done work of which the host may not hear.
    if (strike.kind != Kind::transient) static_cast<void>(inner_->advance() && inner_->advance());
    if (strike.kind == Kind::lost || strike.kind == Kind::crash) {
      device_.lose(strike.message);
      std::rethrow_exception(device_.loss(effect));
    }
    throw DeviceError(strike.message + ": the resident kernel stopped", FailureClass::transient, effect);
  }

  [[noreturn]] void hang(const Strike& strike) {
    inner_->park();
    is_hanging_ = true;
    while (!is_cancelled_ && !device_.is_lost()) std::this_thread::sleep_for(std::chrono::microseconds(200));
    throw CancelledError(strike.message + ": the resident kernel was cancelled",
                         FailureEffect::may_have_written);
  }

  FaultyExecutor& device_;
  const std::unique_ptr<Resident> inner_;
  std::uint64_t counted_under_ = no_plan;
  std::atomic<bool> is_hanging_ = false;
  std::atomic<bool> is_cancelled_ = false;
};

}  // namespace

std::unique_ptr<Resident> FaultyExecutor::make_resident(const Code& code, std::size_t kernel,
                                                        const ResidentLayout& layout, Observer& observer) {
  return std::make_unique<FaultyResident>(
      *this, dynamic_cast<ResidentHost&>(working()).make_resident(code, kernel, layout, observer));
}

}  // namespace kw::providers::faults
