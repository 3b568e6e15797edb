#include "providers/printed/reports.hpp"

#include <cstdio>

namespace kw::providers::printed {

std::optional<Fault> fault_in(const printer::abi::Report& report, const Size3& items) {
  const auto faults =
      std::span(report.faults).first(std::min<std::size_t>(report.fault_count, report.faults.size()));
  if (faults.empty()) return std::nullopt;
  // The priority has too few bits to tell all the items of a large launch apart.
  const printer::abi::Fault& first =
      *std::ranges::max_element(faults, [](const auto& one, const auto& other) {
        return one.priority != other.priority ? one.priority < other.priority : one.item > other.item;
      });
  const std::uint64_t row = first.item / items[0];
  return Fault{first.site, first.index, first.count, {first.item % items[0], row % items[1], row / items[1]}};
}

void deliver_prints(const KernelFacts& kernel, const printer::abi::PrintLog& log,
                    std::span<const std::uint64_t> words, Observer& observer) noexcept {
  // An unchecked kernel may have written anything here.
  while (!words.empty() && words[0] != 0 && words[0] <= kernel.sites.size()) {
    const std::uint64_t site = words[0] - 1;
    const ir::Op& print = *kernel.sites[site];
    if (print.code != ir::Opcode::print || print.operands.size() >= words.size()) break;
    observer.print(site, words.data() + 1);
    words = words.subspan(1 + print.operands.size());
  }
  if (log.dropped == 0) return;
  std::fflush(stdout);
  std::fprintf(
      stderr,
      "kernway: warning: %u printf calls of kernel '%s' were dropped, because a launch on this device "
      "has room for %zu bytes of them\n",
      log.dropped, kernel.function->name.c_str(), log.capacity * sizeof(std::uint64_t));
}

}  // namespace kw::providers::printed
