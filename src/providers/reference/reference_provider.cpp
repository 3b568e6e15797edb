#include "providers/reference/reference_provider.hpp"

#include <algorithm>
#include <chrono>
#include <new>
#include <vector>

#include "ir/report.hpp"
#include "ir/text.hpp"
#include "providers/compiled_module.hpp"
#include "providers/cpu/floating_point.hpp"
#include "providers/cpu/grid_job.hpp"
#include "providers/cpu/pooled_device.hpp"
#include "providers/reference/interpreter.hpp"

namespace kw::providers::reference {
namespace {

constexpr Limits reference_limits{.group_items = max_lanes, .shared_bytes = ir::max_shared_bytes};

/// The runtime formats a print from the kernel's other form, where any site of the same format will do. One
/// that has none there is out of reach.
std::vector<std::uint32_t> match_prints(const ir::Function& kernel, const ir::Function& other_form) {
  const std::vector<const ir::Op*> others = ir::report_sites(other_form);
  std::vector<std::uint32_t> matches;
  for (const ir::Op* site : ir::report_sites(kernel)) {
    const auto found = site->code != ir::Opcode::print
                           ? others.end()
                           : std::ranges::find_if(others, [&](const ir::Op* other) {
                               return other->code == site->code && other->text == site->text &&
                                      other->operands.size() == site->operands.size();
                             });
    matches.push_back(found != others.end() ? static_cast<std::uint32_t>(found - others.begin()) : ir::none);
  }
  return matches;
}

struct ReferenceCode final : Code {
  explicit ReferenceCode(const CompiledModule& compiled) {
    if (compiled.checker_ir().empty())
      throw UnsupportedError("the kernels' image has no form of them for checking");
    module = ir::parse(compiled.checker_ir());
    const std::vector<ir::Function>& others = compiled.kernels().functions;
    const auto has_same_parameters = [](const ir::Function& one, const ir::Function& other) {
      return one.parameters.size() == other.parameters.size();
    };
    if (!std::ranges::equal(module.functions, others, has_same_parameters))
      throw Error("the compiled kernel image is damaged: its two forms of the kernels differ");
    for (const ir::Function& kernel : module.functions)
      kernels.push_back({module, Program(kernel), match_prints(kernel, others[kernels.size()])});
  }

  ir::Module module;
  std::vector<LoadedKernel> kernels;
};

class CheckJob final : public cpu::Job {
 public:
  CheckJob(const Dispatch& dispatch, Observer& observer)
      : dispatch_(dispatch),
        arguments_(dispatch.arguments.begin(), dispatch.arguments.end()),
        observer_(observer) {
    dispatch_.arguments = arguments_;
  }

  unsigned begin() noexcept override {
    if (is_cancelled_) return 0;
    has_begun_ = observer_.starting();
    outcome_.skipped = !has_begun_;
    return has_begun_ && std::ranges::count(dispatch_.items, 0U) == 0 ? 1 : 0;
  }

  void work(unsigned /*seat*/) noexcept override {
    if (is_taken_.exchange(true)) return;
    const cpu::DefaultFloatingPoint environment;
    const auto start = std::chrono::steady_clock::now();
    try {
      const LoadedKernel& kernel =
          static_cast<const ReferenceCode&>(*dispatch_.code).kernels[dispatch_.kernel];
      outcome_.error = Interpreter(kernel, dispatch_, observer_, is_cancelled_).run();
    } catch (const std::bad_alloc&) {
      outcome_.error = std::make_exception_ptr(
          DeviceError("there is no memory for checking, which takes up to 20 times that of the buffers",
                      FailureClass::resource, FailureEffect::may_have_written));
    } catch (...) {
      outcome_.error = std::current_exception();
    }
    outcome_.duration = std::chrono::steady_clock::now() - start;
  }

  // Findings outrank a timeout, since they may be why the kernel never ends.
  void end() noexcept override {
    observer_.finished(
        is_cancelled_ && !outcome_.error ? cpu::cancelled_outcome(has_begun_, outcome_.duration) : outcome_);
  }

  void cancel() noexcept override { is_cancelled_ = true; }

 private:
  Dispatch dispatch_;
  std::vector<Binding> arguments_;
  Observer& observer_;
  std::atomic<bool> is_cancelled_ = false;
  std::atomic<bool> is_taken_ = false;
  bool has_begun_ = false;
  Outcome outcome_;
};

class ReferenceExecutor final : public cpu::PooledExecutor {
 public:
  ReferenceExecutor() : PooledExecutor(1) {}

  [[nodiscard]] Limits limits() const override { return reference_limits; }

  std::unique_ptr<Code> load(const Module& module) override {
    return std::make_unique<ReferenceCode>(CompiledModule::of(module));
  }

  std::unique_ptr<cpu::Job> job_for(const Dispatch& dispatch, Observer& observer, bool /*timed*/) override {
    return std::make_unique<CheckJob>(dispatch, observer);
  }
};

class ReferenceProvider final : public Provider {
 public:
  [[nodiscard]] std::size_t device_count() override { return 1; }

  [[nodiscard]] Description describe(std::size_t /*index*/) override {
    return {.name = "Kernway's checking interpreter",
            .capabilities = cpu::host_capabilities(1, reference_limits)};
  }

  std::unique_ptr<Executor> open(std::size_t /*index*/) override {
    return std::make_unique<ReferenceExecutor>();
  }

  [[nodiscard]] bool survives_fork() const override { return true; }
};

}  // namespace

std::unique_ptr<Provider> make_provider() { return std::make_unique<ReferenceProvider>(); }

}  // namespace kw::providers::reference
