#pragma once

#include <exception>
#include <string>
#include <string_view>

#include <kernway/base/error.hpp>

#include "providers/cuda/api.hpp"

namespace kw::providers::cuda {

/// Such as "CUDA_ERROR_OUT_OF_MEMORY (out of memory)", followed by advice where there is some.
std::string explain(const api::Functions& functions, api::Result result);

/// True for the sticky errors, and for codes newer than Kernway, after which nothing can be trusted.
bool loses_device(api::Result result);

/// A kw::DeviceError of the result's class, or a kw::UnsupportedError if nothing has started.
std::exception_ptr make_error(api::Result result, const std::string& message, FailureEffect effect);

}  // namespace kw::providers::cuda
