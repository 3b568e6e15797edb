// A module's kernels, compiled and loaded for one card as they are first needed.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <vector>

#include <kernway/providers/provider.hpp>

#include "ir/module.hpp"
#include "printer/printer.hpp"
#include "providers/cuda/context.hpp"
#include "providers/cuda/description.hpp"
#include "providers/cuda/lazy.hpp"
#include "providers/cuda/math_libraries.hpp"
#include "providers/cuda/nvrtc.hpp"
#include "providers/printed/kernel_facts.hpp"

namespace kw::providers::cuda {

/// An open card, with what it takes to compile for it.
struct Card {
  Card(const Driver& driver, std::size_t index)
      : context(driver, index),
        limits(driver, context.device()),
        architecture(driver.architecture(context.device())),
        nvrtc(newest_nvrtc_for(driver, context.device())),
        libraries(newest_nvrtc_for(driver, context.device())) {}

  const Context context;
  const LaunchLimits limits;
  const int architecture;
  const Nvrtc nvrtc;
  const MathLibraries libraries;
};

/// How a dispatch runs.
struct Plan {
  api::Function function;
  Size3 group_size;
  unsigned shared_bytes;  ///< Dynamic.
};

/// Any thread may use it.
class Kernel {
 public:
  Kernel(const Card& card, const ir::Module& module, std::size_t index);
  ~Kernel();

  [[nodiscard]] const printed::KernelFacts& facts() const { return facts_; }
  [[nodiscard]] const printer::PrintedKernel& printed() const { return source_.kernels.front(); }
  [[nodiscard]] bool reports() const { return reports_; }
  [[nodiscard]] bool prints() const { return prints_; }
  [[nodiscard]] api::Address constants() const { return constants_.get(); }
  /// For messages, as in "launch kernel 'saxpy'".
  [[nodiscard]] const std::string& action() const { return action_; }

  /// True once.
  bool is_first_launch() {
    return !has_launched_.load(std::memory_order_relaxed) && !has_launched_.exchange(true);
  }

  /// Compiles what is missing. Throws kw::UnsupportedError if the card cannot run the dispatch.
  Plan plan(const Dispatch& dispatch);

 private:
  struct Build;

  struct Builds {
    /// With the compiler's own choice of registers.
    Lazy<Build> natural;
    /// With so few registers that a group of 2^i items fits.
    std::array<Lazy<Build>, 11> frugal;
  };

  Build& build_for(std::uint64_t group_items, bool is_small);
  unsigned reserve_shared(Build& build, const Dispatch& dispatch) const;

  const Card& card_;
  const printed::KernelFacts facts_;
  printer::Source source_;
  bool reports_;
  bool prints_;
  std::string action_;
  std::atomic<bool> has_launched_ = false;
  Owned<api::Address> constants_;
  /// These compute an item's position in 32 bits.
  Builds for_small_grids_;
  Builds for_any_grid_;
};

class CudaCode final : public Code {
 public:
  CudaCode(const Card& card, const ir::Module& module)
      : card_(card), module_(module), kernels_(module.functions.size()) {}

  static Kernel& kernel_of(const Dispatch& dispatch) {
    const auto& code = static_cast<const CudaCode&>(*dispatch.code);
    return code.kernels_[dispatch.kernel].get(code.card_, code.module_, dispatch.kernel);
  }

 private:
  const Card& card_;
  const ir::Module& module_;
  mutable std::vector<Lazy<Kernel>> kernels_;
};

}  // namespace kw::providers::cuda
