#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <kernway/providers/provider.hpp>

#include "providers/cuda/kernel.hpp"
#include "providers/cuda/reports.hpp"
#include "providers/cuda/timeline.hpp"

namespace kw::providers::cuda {

/// Dispatches as a CUDA graph.
///
/// A graph fixes each kernel's parameters, and so the report that it writes to. To tell in which replay a
/// check failed there are several copies of the graph, and each is replayed only once its last replay is
/// over.
class CudaRecording final : public Recording {
 public:
  struct Launch {
    Dispatch dispatch;
    const Kernel* kernel = nullptr;
    std::vector<Binding> arguments;
    std::vector<std::vector<std::byte>> values;
    Owned<api::Address> spills;
  };

  struct Copy {
    Owned<api::GraphExec> graph;
    std::size_t first_report = 0;
    /// Where its last replay ended.
    std::weak_ptr<Timeline> timeline;
    Timeline::Position position = 0;
  };

  /// False if a kernel prints, since a queue has one log, or if no dispatch has items.
  static bool suits(std::span<const Dispatch> dispatches);

  CudaRecording(const Card& card, std::span<const Dispatch> dispatches);

  [[nodiscard]] std::span<const Launch> launches() const { return launches_; }
  [[nodiscard]] Extras extras_of(const Copy& copy, std::size_t launch) const;
  [[nodiscard]] bool reports() const { return board_.has_value(); }

  /// Waits until one is free.
  Copy& next_copy();

 private:
  Owned<api::GraphExec> instantiate(const Card& card, const Copy& copy) const;

  std::vector<Launch> launches_;
  std::optional<ReportBoard> board_;
  std::vector<Copy> copies_;
  std::size_t replays_ = 0;
};

}  // namespace kw::providers::cuda
