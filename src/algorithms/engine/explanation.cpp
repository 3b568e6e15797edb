#include <kernway/algorithms/explanation.hpp>

#include <algorithm>
#include <ostream>

#include <fmt/format.h>

#include "algorithms/engine/target_state.hpp"
#include "runtime/access.hpp"

namespace kw {
namespace {

/// Launches of one kernel in one stage.
struct ExplainedLine {
  std::string stage;
  std::string kernel;
  std::uint64_t count = 0;
  std::uint64_t bytes_read = 0;
  std::uint64_t bytes_written = 0;
};

std::vector<ExplainedLine> lines_of(const Explanation& explanation) {
  std::vector<ExplainedLine> lines;
  std::size_t stage_start = 0;
  for (const Explanation::Launch& launch : explanation.launches) {
    if (!lines.empty() && lines.back().stage != launch.stage) stage_start = lines.size();
    std::string kernel = launch.library.empty() ? launch.kernel : launch.library;
    if (!launch.fused.empty()) kernel += fmt::format(" [{}]", launch.fused);
    auto line = std::ranges::find(lines.begin() + stage_start, lines.end(), kernel, &ExplainedLine::kernel);
    if (line == lines.end()) line = lines.insert(line, {launch.stage, kernel});
    ++line->count;
    line->bytes_read += launch.bytes_read;
    line->bytes_written += launch.bytes_written;
  }
  return lines;
}

}  // namespace

std::string to_string(const Explanation& explanation) {
  const std::vector<ExplainedLine> lines = lines_of(explanation);
  std::size_t stage_width = std::string_view("stage").size();
  std::size_t kernel_width = std::string_view("kernel [fused]").size();
  for (const ExplainedLine& line : lines) {
    stage_width = std::max(stage_width, line.stage.size());
    kernel_width = std::max(kernel_width, line.kernel.size());
  }
  const auto row = [&](std::string_view stage, std::string_view kernel, auto count, auto read, auto written) {
    return fmt::format("{:{}}  {:{}}  {:>8}  {:>13}  {:>13}\n", stage, stage_width, kernel, kernel_width,
                       count, read, written);
  };
  std::string text = row("stage", "kernel [fused]", "launches", "bytes read", "bytes written");
  for (const ExplainedLine& line : lines)
    text += row(line.stage, line.kernel, line.count, line.bytes_read, line.bytes_written);
  return text + fmt::format("bytes on {}: {} allocated, {} read by the host, {} uploaded, {} downloaded\n",
                            explanation.device, explanation.bytes_allocated, explanation.bytes_read_by_host,
                            explanation.bytes_uploaded, explanation.bytes_downloaded);
}

std::ostream& operator<<(std::ostream& stream, const Explanation& explanation) {
  return stream << to_string(explanation);
}

Explanation explain(const Target& target, const std::function<void(const Target&)>& work) {
  const auto state = std::make_shared<detail::TargetState>(*detail::Access::state(target));
  state->explanation = std::make_shared<Explanation>();
  const Device device = detail::device_of(*state);
  const MemoryStatistics before = device.memory_statistics();
  work(detail::Access::make<Target>(state));
  const MemoryStatistics after = device.memory_statistics();

  Explanation explanation = *state->explanation;
  explanation.device = device.id();
  explanation.bytes_uploaded = after.bytes_uploaded - before.bytes_uploaded;
  explanation.bytes_downloaded = after.bytes_downloaded - before.bytes_downloaded;
  return explanation;
}

}  // namespace kw
