#pragma once

#include <kernway/cluster/server.hpp>

namespace kw::cluster {

/// Throws kw::Error, naming the option, if one is wrong or if they do not go together. The result's silo has
/// store options, also where it has no file.
SiloServerOptions validate(SiloServerOptions options);

}  // namespace kw::cluster
