#pragma once

#include <cstdlib>

#include <grpc/support/log.h>

namespace kw::cluster {

/// gRPC writes a line to standard error for every failed handshake, and its statuses tell the same. Whoever
/// sets GRPC_VERBOSITY still gets those lines.
inline void silence_grpc() {
  if (std::getenv("GRPC_VERBOSITY") == nullptr)
    gpr_set_log_verbosity(
        static_cast<gpr_log_severity>(GPR_LOG_SEVERITY_ERROR + 1));  // NOLINT(*EnumCastOutOfRange)
}

}  // namespace kw::cluster
