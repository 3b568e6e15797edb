// A wrapper that makes any provider fail as the plan says.
#pragma once

#include <memory>
#include <string>

#include <kernway/providers/provider.hpp>

namespace kw::providers::faults {

/// `name` is the one that rules use.
std::unique_ptr<Provider> wrap(std::string name, Provider& inner);

/// Cancels every injected hang, present and future, so that the process can exit.
void end_hangs();

}  // namespace kw::providers::faults
