#pragma once

#include <cstdint>
#include <vector>

#include <kernway/providers/provider.hpp>

#include "printer/device_abi.hpp"
#include "providers/cuda/kernel.hpp"
#include "providers/cuda/reports.hpp"
#include "providers/printed/grid.hpp"

namespace kw::providers::cuda {

/// What a launch needs besides its arguments. What its kernel does not use may be left out.
struct Extras {
  api::Address spills = 0;
  const ReportBoard* board = nullptr;
  std::size_t report = 0;
  const PrintLog* log = nullptr;
};

/// Lays out a dispatch as the driver takes it. One object serves many, so that a launch allocates nothing.
class Parameters {
 public:
  /// Calls `start(node)` for each piece of the grid. The driver copies what the node points to.
  template <class Start>
  void for_each_piece(const Kernel& kernel, const Plan& plan, const Dispatch& dispatch, const Extras& extras,
                      const printed::Room& grid, Start&& start) {
    bind(kernel, dispatch, extras);
    printer::abi::Launch whole = printed::launch_of(dispatch, plan.group_size);
    whole.report = extras.report;
    printed::for_each_piece(whole, grid, [&](const printer::abi::Launch& piece, const Size3& groups) {
      launch_ = piece;
      start(api::KernelNode{plan.function, narrow(groups), narrow(plan.group_size), plan.shared_bytes,
                            pointers_.data(), nullptr, nullptr, nullptr});
    });
  }

 private:
  static std::array<unsigned, 3> narrow(const Size3& size) {
    return {static_cast<unsigned>(size[0]), static_cast<unsigned>(size[1]), static_cast<unsigned>(size[2])};
  }

  void bind(const Kernel& kernel, const Dispatch& dispatch, const Extras& extras);

  std::vector<void*> pointers_;
  std::vector<std::uint64_t> words_;
  printer::abi::Launch launch_{};
};

}  // namespace kw::providers::cuda
