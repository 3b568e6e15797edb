#include "providers/compiled_module.hpp"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "ir/text.hpp"
#include "providers/cpu/grid_job.hpp"
#include "providers/cpu/host.hpp"
#include "providers/cpu/native_library.hpp"

namespace kw::providers {
namespace {

const image::NativeCode& best_native_code(const image::Image& image) {
  for (const std::string_view set : cpu::instruction_sets()) {
    const auto code = std::ranges::find(image.native, set, &image::NativeCode::instruction_set);
    if (code != image.native.end()) return *code;
  }
  std::vector<std::string_view> compiled(image.native.size());
  std::ranges::transform(image.native, compiled.begin(), &image::NativeCode::instruction_set);
  throw UnsupportedError(fmt::format(
      "the kernels were compiled for [{}], but this processor, within KERNWAY_CPU_ISA if that is set, runs "
      "[{}]; compile them for one of those",
      fmt::join(compiled, ", "), fmt::join(cpu::instruction_sets(), ", ")));
}

/// Passes on the prints alone.
class PrintRelay final : public Observer {
 public:
  explicit PrintRelay(Observer& target) : target_(target) {}

  bool starting() noexcept override { return true; }
  void print(std::uint64_t site, const std::uint64_t* words) noexcept override { target_.print(site, words); }
  void finished(const Outcome& /*outcome*/) noexcept override {}

 private:
  Observer& target_;
};

}  // namespace

CompiledModule::CompiledModule(std::string bytes)
    : bytes_(std::move(bytes)), image_(image::decode(bytes_)), kernels_(ir::parse(image_.ir)) {}

CompiledModule::~CompiledModule() { delete native_code_.load(); }

const cpu::NativeLibrary& CompiledModule::native_code() const {
  const cpu::NativeLibrary* loaded = native_code_;
  if (loaded != nullptr) return *loaded;
  auto fresh = std::make_unique<cpu::NativeLibrary>(best_native_code(image_).library);
  if (fresh->kernels().size() != kernels_.functions.size()) {
    throw Error("the compiled kernel image is damaged: its native code does not match its kernels");
  }
  return native_code_.compare_exchange_strong(loaded, fresh.get()) ? *fresh.release() : *loaded;
}

Outcome CompiledModule::run_on_host(const Dispatch& dispatch, Observer& observer) const {
  HostMemory scratch;
  PrintRelay relay(observer);
  cpu::GridJob job(dispatch, native_code().kernels()[dispatch.kernel], relay, {&scratch, 1}, true);
  if (job.begin() > 0) job.work(0);
  job.end();
  return job.outcome();
}

}  // namespace kw::providers
