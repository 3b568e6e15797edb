// Reads what a printed kernel hands back.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include <kernway/providers/provider.hpp>

#include "printer/device_abi.hpp"
#include "providers/printed/kernel_facts.hpp"

namespace kw::providers::printed {

/// The fault to show, if a check failed. `items` are the launch's.
std::optional<Fault> fault_in(const printer::abi::Report& report, const Size3& items);

/// The room that providers give one launch's prints, in words.
inline constexpr std::uint32_t print_log_words = 1U << 21U;

/// How many words after the log's header hold prints.
inline std::uint32_t words_in(const printer::abi::PrintLog& log) {
  return std::min({log.used, log.capacity, print_log_words});
}

/// Hands each print to the observer. If some found no room, it says so on standard error.
void deliver_prints(const KernelFacts& kernel, const printer::abi::PrintLog& log,
                    std::span<const std::uint64_t> words, Observer& observer) noexcept;

}  // namespace kw::providers::printed
