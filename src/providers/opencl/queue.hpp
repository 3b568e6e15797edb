#pragma once

#include <memory>

#include "providers/opencl/context.hpp"

namespace kw::providers::opencl {

std::unique_ptr<Queue> make_queue(const Context& context, bool timed);

}  // namespace kw::providers::opencl
