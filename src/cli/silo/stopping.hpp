// How kernway-silo is asked to stop. Until it begins to serve it has nothing to lose, so a request ends it at
// once, with status 0. So does a second signal at any time, with status 1.
#pragma once

#include <chrono>

namespace kw::cli {

/// Call it once, before any thread starts.
void listen_for_stop(bool watches_stdin);

/// From now on a request only ends wait_for_stop().
void begin_serving();

/// Returns whether a stop has been requested.
bool wait_for_stop(std::chrono::milliseconds longest);

}  // namespace kw::cli
