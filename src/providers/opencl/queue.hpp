#pragma once

#include <memory>

#include "providers/opencl/clblast.hpp"
#include "providers/opencl/context.hpp"

namespace kw::providers::opencl {

std::unique_ptr<Queue> make_queue(const Context& context, const ClBlast& clblast, bool timed);

}  // namespace kw::providers::opencl
