// Makes devices fail on purpose, to test what a program does then.
#pragma once

#include <cstdint>
#include <string_view>

namespace kw {

/// Takes what KERNWAY_FAULTS does, such as "cuda:lost:100, cpu:partial:3-5", and replaces the plan so far.
/// Launches count from 1 again, also on devices that are open. An empty plan ends the faults, but not a loss
/// or a hang that has begun. Throws kw::Error, and changes nothing, if the plan is not valid.
void inject_faults(std::string_view plan);

/// How many launches the present plan has struck.
[[nodiscard]] std::uint64_t injected_fault_count();

}  // namespace kw
