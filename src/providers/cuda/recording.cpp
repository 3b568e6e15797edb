#include "providers/cuda/recording.hpp"

#include <algorithm>

#include "providers/cuda/parameters.hpp"
#include "providers/printed/source.hpp"

namespace kw::providers::cuda {
namespace {

/// Enough to keep the card busy while the host retires the oldest.
constexpr std::size_t replays_in_flight = 4;

}  // namespace

bool CudaRecording::suits(std::span<const Dispatch> dispatches) {
  return std::ranges::any_of(dispatches, printed::has_items) &&
         std::ranges::none_of(dispatches,
                              [](const Dispatch& each) { return CudaCode::kernel_of(each).prints(); });
}

CudaRecording::CudaRecording(const Card& card, std::span<const Dispatch> dispatches)
    : launches_(dispatches.size()) {
  for (std::size_t i = 0; i < dispatches.size(); ++i) {
    Launch& launch = launches_[i];
    launch.arguments.assign(dispatches[i].arguments.begin(), dispatches[i].arguments.end());
    launch.values.reserve(launch.arguments.size());
    for (Binding& argument : launch.arguments) {
      argument.value = launch.values.emplace_back(argument.value.begin(), argument.value.end());
    }
    launch.dispatch = dispatches[i];
    launch.dispatch.arguments = launch.arguments;
    launch.kernel = &CudaCode::kernel_of(launch.dispatch);
    launch.spills = card.context.copy_of(printed::pack_spills(launch.kernel->printed(), launch.arguments));
  }
  if (std::ranges::any_of(launches_, [](const Launch& launch) { return launch.kernel->reports(); })) {
    board_.emplace(card.context, replays_in_flight * launches_.size());
  }
  copies_.resize(reports() ? replays_in_flight : 1);
  for (std::size_t i = 0; i < copies_.size(); ++i) {
    copies_[i].first_report = i * launches_.size();
    copies_[i].graph = instantiate(card, copies_[i]);
  }
}

Extras CudaRecording::extras_of(const Copy& copy, std::size_t launch) const {
  return {.spills = launches_[launch].spills.get(),
          .board = board_ ? &*board_ : nullptr,
          .report = copy.first_report + launch};
}

Owned<api::GraphExec> CudaRecording::instantiate(const Card& card, const Copy& copy) const {
  constexpr std::string_view action = "record launches";
  const Context& context = card.context;
  const Driver& driver = context.driver();
  const Current current(context);
  const Owned<api::Graph> graph = context.create(action, driver.graph_create, driver.graph_destroy, 0U);
  api::GraphNode previous = nullptr;
  const auto append = [&](const api::KernelNode& content) {
    api::GraphNode node = nullptr;
    const bool is_first = previous == nullptr;
    context.check(driver.graph_add_kernel_node(&node, graph.get(), is_first ? nullptr : &previous,
                                               is_first ? 0 : 1, &content),
                  action);
    previous = node;
  };
  Parameters parameters;
  for (std::size_t i = 0; i < launches_.size(); ++i) {
    const Dispatch& dispatch = launches_[i].dispatch;
    if (!printed::has_items(dispatch)) continue;
    Kernel& kernel = CudaCode::kernel_of(dispatch);
    parameters.for_each_piece(kernel, kernel.plan(dispatch), dispatch, extras_of(copy, i), card.limits.grid,
                              append);
  }
  return context.create(action, driver.graph_instantiate, driver.graph_exec_destroy, graph.get(), 0ULL);
}

CudaRecording::Copy& CudaRecording::next_copy() {
  Copy& copy = copies_[replays_++ % copies_.size()];
  if (const std::shared_ptr<Timeline> timeline = copy.timeline.lock(); timeline && reports()) {
    timeline->wait_for_step(copy.position);
  }
  return copy;
}

}  // namespace kw::providers::cuda
