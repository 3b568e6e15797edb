// `kernway run --stream`.
#pragma once

#include <span>
#include <string>

#include <kernway/bridge/streamer.hpp>

#include "cli/commands.hpp"

namespace kw::cli {

/// Runs the job, and shows its progress if the command asks for that.
StreamResult stream(const RunCommand& command, const Bridge& bridge, const Kernel& kernel,
                    std::span<const Argument> arguments);

/// As if the busiest device had done it all.
LaunchReport report_of(const StreamResult& result, const Bridge& bridge);

std::string json_of(const StreamResult& result);

}  // namespace kw::cli
