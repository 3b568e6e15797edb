#include "providers/cpu/cpu_provider.hpp"

#include <algorithm>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <kernway/base/error.hpp>

#include "image/instruction_set.hpp"
#include "providers/cpu/grid_job.hpp"
#include "providers/cpu/host.hpp"
#include "providers/cpu/native_library.hpp"
#include "providers/cpu/thread_pool.hpp"

namespace kw::providers::cpu {
namespace {

constexpr Limits cpu_limits{.group_items = 1024, .shared_bytes = std::uint64_t{1} << 20};

class CpuExecutor final : public Executor {
 public:
  [[nodiscard]] Description describe() const override {
    using enum DataType;
    using enum Feature;
    return {
        .name = processor_name(),
        .usable = !instruction_sets_.empty(),
        .capabilities = {
            .device_type = DeviceType::cpu,
            .max_compute_units = threads_,
            .max_work_group_size = cpu_limits.group_items,
            .max_work_item_dimensions = 3,
            .max_work_item_sizes = {cpu_limits.group_items, cpu_limits.group_items, cpu_limits.group_items},
            .global_memory_size = usable_memory(),
            .local_memory_size = cpu_limits.shared_bytes,
            .max_memory_allocation_size = usable_memory(),
            .clock_frequency_mhz = processor_mhz(),
            .timer_resolution_nanos = steady_clock_resolution_nanos(),
            .features = {double_precision, atomics, local_memory, unified_memory},
            .supported_data_types = {int8, int16, int32, int64, float32, float64},
            .supports_async_operations = true,
            .vendor_properties = {{"instruction_sets", fmt::format("{}", fmt::join(instruction_sets_, " "))}},
        }};
  }

  [[nodiscard]] Limits limits() const override { return cpu_limits; }

  std::unique_ptr<Code> load(const image::Image& image, std::size_t kernel_count) override {
    auto library = std::make_unique<NativeLibrary>(best_code(image).library);
    if (library->kernels().size() != kernel_count) {
      throw Error("the compiled kernel image is damaged: its native code does not match its kernels");
    }
    return library;
  }

  Ticket submit(const Dispatch& dispatch) override {
    const auto& library = static_cast<const NativeLibrary&>(*dispatch.code);
    return pool_->submit(std::make_unique<GridJob>(dispatch, library.kernels()[dispatch.kernel], scratch_));
  }

  [[nodiscard]] Ticket completed() const override { return pool_->completed(); }
  void wait(Ticket ticket) override { pool_->wait(ticket); }
  void stop() override { pool_->stop(); }

  void after_fork() override {
    // The old pool's threads are gone and may have held its locks, so it can be neither used nor destroyed.
    parents_pools_.push_back(pool_.release());
    pool_ = std::make_unique<ThreadPool>(threads_, parents_pools_.back()->completed());
  }

 private:
  [[nodiscard]] const image::NativeCode& best_code(const image::Image& image) const {
    for (const std::string_view set : instruction_sets_) {
      const auto code = std::ranges::find(image.native, set, &image::NativeCode::instruction_set);
      if (code != image.native.end()) return *code;
    }
    std::vector<std::string_view> compiled(image.native.size());
    std::ranges::transform(image.native, compiled.begin(), &image::NativeCode::instruction_set);
    throw Error(fmt::format(
        "the kernels were compiled for [{}], but this processor, within KERNWAY_CPU_ISA if that is set, runs "
        "[{}]; compile them for one of those",
        fmt::join(compiled, ", "), fmt::join(instruction_sets_, ", ")));
  }

  const std::vector<std::string_view> instruction_sets_ = image::cpu::usable_instruction_sets();
  const unsigned threads_ = usable_threads();
  std::vector<HostMemory> scratch_{threads_};
  std::unique_ptr<ThreadPool> pool_ = std::make_unique<ThreadPool>(threads_);
  std::vector<ThreadPool*> parents_pools_;
};

}  // namespace

std::unique_ptr<Executor> open_device() { return std::make_unique<CpuExecutor>(); }

}  // namespace kw::providers::cpu
