#pragma once

#include <memory>

#include "providers/isolation/worker.hpp"

namespace kw::providers::isolation {

/// A queue in the worker, on a channel of its own. Commands do not wait for an answer.
std::unique_ptr<Queue> make_remote_queue(Worker& worker, bool timed);

}  // namespace kw::providers::isolation
