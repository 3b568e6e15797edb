#include "providers/cpu/resident.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <limits>

#include "providers/cpu/beacon.hpp"
#include "providers/cpu/floating_point.hpp"
#include "providers/cpu/grid_job.hpp"
#include "providers/host_memory.hpp"

namespace kw::providers::cpu {
namespace {

/// Each call of the kernel polls once, so the thread can give its core away or tend to other things in
/// between.
class alignas(2 * cache_line) CpuResident final : public Resident {
 public:
  CpuResident(const image::cpu::Kernel& kernel, const ResidentLayout& layout, Observer& observer)
      : kernel_(kernel),
        mailbox_(layout.mailbox_words * sizeof(std::uint64_t), 2 * cache_line),
        table_(layout.table_words * sizeof(std::uint64_t), 2 * cache_line),
        arguments_{{{mailbox_.data(), layout.mailbox_words},
                    {table_.data(), layout.table_words},
                    {&once_, 1},
                    {&once_, 1}}},
        launch_{
            .items = {1, 1, 1},
            .group_size = {1, 1, 1},
            .group_count = {1, 1, 1},
            .arguments = arguments_.data(),
            .print = [](void* context, std::uint64_t site,
                        const std::uint64_t* words) { static_cast<Observer*>(context)->print(site, words); },
            .print_context = &observer,
            .cache_bytes = std::numeric_limits<std::uint64_t>::max(),
        },
        scratch_(image::cpu::scratch_bytes(kernel, launch_), image::cpu::scratch_alignment) {}

  std::span<std::uint64_t> mailbox() override {
    return {reinterpret_cast<std::uint64_t*>(mailbox_.data()), mailbox_.size() / sizeof(std::uint64_t)};
  }

  void write_table(std::span<const std::uint64_t> table) override {
    std::ranges::copy(std::as_bytes(table), table_.data());
  }

  bool start() override {
    is_staying_ = true;
    return true;
  }

  bool advance() override {
    if (!is_staying_) return false;
    image::cpu::Fault fault{};
    const bool has_failed = kernel_.run(&launch_, 0, 1, scratch_.data(), &fault) != 0;
    if (std::atomic_ref(launch_.is_abandoned).load(std::memory_order_relaxed) != 0)
      std::rethrow_exception(cancelled_outcome(true, {}).error);
    if (has_failed) throw_resident_fault();
    return true;
  }

  void park() noexcept override { is_staying_ = false; }
  [[nodiscard]] bool has_begun() const override { return true; }

  bool cancel() noexcept override {
    std::atomic_ref(launch_.is_abandoned).fetch_or(image::cpu::on_request);
    return true;
  }

 private:
  const DefaultFloatingPoint environment_;
  const image::cpu::Kernel& kernel_;
  HostMemory mailbox_;
  HostMemory table_;
  std::uint64_t once_ = 1;
  std::array<image::cpu::Argument, 4> arguments_;
  image::cpu::Launch launch_;
  HostMemory scratch_;
  bool is_staying_ = false;
};

}  // namespace

std::unique_ptr<Resident> make_resident(const image::cpu::Kernel& kernel, const ResidentLayout& layout,
                                        Observer& observer) {
  return std::make_unique<CpuResident>(kernel, layout, observer);
}

}  // namespace kw::providers::cpu
