#include "providers/cuda/cuda_provider.hpp"

#include <unistd.h>

#include <deque>
#include <mutex>
#include <optional>
#include <set>

#include "providers/abandonment.hpp"
#include "providers/compiled_module.hpp"
#include "providers/cuda/cufile.hpp"
#include "providers/cuda/description.hpp"
#include "providers/cuda/nvml.hpp"
#include "providers/cuda/queue.hpp"
#include "providers/cuda/recording.hpp"
#include "providers/cuda/resident.hpp"

namespace kw::providers::cuda {
namespace {

/// The streams that were given up on one card. They are never destroyed.
struct Runaways {
  std::mutex mutex;
  api::Context context = nullptr;
  std::set<api::Stream> streams;
};

class CudaExecutor final : public CardExecutor, public ResidentHost {
 public:
  CudaExecutor(const Driver& driver, std::size_t index, Runaways& runaways, CuFile& cufile)
      : CardExecutor(driver, index), runaways_(runaways), cufile_(cufile) {}

  bool abandon() noexcept override {
    const std::scoped_lock lock(runaways_.mutex);
    runaways_.context = context().handle();
    runaways_.streams.merge(context().abandon());
    return true;
  }

  [[nodiscard]] Limits limits() const override {
    return {.group_items = card().limits.group.total,
            .shared_bytes = card().limits.shared_bytes,
            .runs_windows = true};
  }

  DeviceSensors sensors() override {
    const Driver& driver = context().driver();
    DeviceSensors sensors = nvml_.get(driver.pci_address(context().device())).read();
    const Current current(context());
    std::size_t free = 0, total = 0;
    if (driver.mem_get_info(&free, &total) == api::Result::success) sensors.free_memory_bytes = free;
    return sensors;
  }

  [[nodiscard]] bool reaches(const Executor& peer) const override {
    const Context& other = static_cast<const CudaExecutor&>(peer).context();
    return context().driver().can_reach(context().device(), other.device());
  }

  Memory allocate(std::uint64_t bytes) override { return context().allocate(bytes).release(); }

  void release(Memory memory) noexcept override {
    if (is_abandoned(context())) return;
    const Parking::Hold hold(context().driver().parking);
    const Current current(context());
    context().driver().mem_free(memory);
  }

  std::unique_ptr<Code> load(const Module& module) override {
    return std::make_unique<CudaCode>(card(), CompiledModule::of(module).kernels());
  }

  void prepare(const Dispatch& dispatch) override {
    context().throw_if_lost();
    Kernel& kernel = CudaCode::kernel_of(dispatch);
    kernel.plan(dispatch);
    // A bridge may have moved the launch here, and opening a library takes too long to count as its time.
    const ir::Function& function = *kernel.facts().function;
    if (const auto product = MatrixProduct::of(function, dispatch))
      has_library(Routine::matrix_product, product->input);
    if (const auto transform = FourierTransform::of(function, dispatch))
      has_library(Routine::fourier_transform, transform->type);
  }

  bool has_library(Routine routine, DataType type) override {
    if (routine == Routine::matrix_product) return card().libraries.cublas(type) != nullptr;
    return card().libraries.cufft(type) != nullptr;
  }

  std::unique_ptr<Recording> record(std::span<const Dispatch> dispatches) override {
    if (!CudaRecording::suits(dispatches)) return nullptr;
    return std::make_unique<CudaRecording>(card(), dispatches);
  }

  std::unique_ptr<Queue> create_queue(bool timed) override { return make_queue(card(), timed); }

  std::unique_ptr<Resident> make_resident(const Code& code, std::size_t kernel, const ResidentLayout& layout,
                                          Observer& observer) override {
    return cuda::make_resident(card(), code, kernel, layout, observer);
  }

  bool read_file(const std::string& path, std::uint64_t offset, Place to, std::uint64_t bytes) override {
    cufile_.read(context(), path, offset, to.memory + to.offset, bytes);
    return true;
  }

 private:
  [[nodiscard]] const Context& context() const { return card().context; }

  Runaways& runaways_;
  CuFile& cufile_;
  Lazy<Nvml> nvml_;
};

class CudaProvider final : public Provider {
 public:
  std::size_t device_count() override {
    const Driver& driver = driver_.emplace();
    process_ = ::getpid();
    int count = 0;
    driver.check(driver.device_get_count(&count), "count its devices");
    if (count == 0) driver.check(api::Result::no_device, "start");
    runaways_.resize(count);
    return count_ = count;
  }

  Description describe(std::size_t index) override { return describe_device(driver(), index, count_); }

  std::unique_ptr<Executor> open(std::size_t index) override {
    require_no_runaway(index);
    return std::make_unique<CudaExecutor>(driver(), index, runaways_.at(index), cufile_);
  }

 private:
  // It comes before any object is made, since that could block beside the kernel.
  void require_no_runaway(std::size_t index) {
    Runaways& runaways = runaways_.at(index);
    const std::scoped_lock lock(runaways.mutex);
    if (runaways.streams.empty()) return;
    const Driver& driver = this->driver();
    driver.check(driver.ctx_push_current(runaways.context), "be opened");
    std::erase_if(runaways.streams,
                  [&](api::Stream stream) { return driver.stream_query(stream) != api::Result::not_ready; });
    api::Context popped = nullptr;
    driver.ctx_pop_current(&popped);
    if (!runaways.streams.empty()) refuse_while_running("cuda:" + std::to_string(index));
  }

  [[nodiscard]] const Driver& driver() const {
    if (::getpid() != process_) {
      throw DeviceError(
          "CUDA does not work in a process that was forked after its parent used it; fork first, or start "
          "the "
          "child with exec",
          FailureClass::device_lost, FailureEffect::not_started);
    }
    return *driver_;
  }

  std::optional<Driver> driver_;
  std::deque<Runaways> runaways_;
  CuFile cufile_;
  pid_t process_ = 0;
  std::size_t count_ = 0;
};

}  // namespace

std::unique_ptr<Provider> make_provider() { return std::make_unique<CudaProvider>(); }

}  // namespace kw::providers::cuda
