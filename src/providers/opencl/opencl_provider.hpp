#pragma once

#include <memory>

#include <kernway/providers/provider.hpp>

namespace kw::providers::opencl {

struct Api;

std::unique_ptr<Provider> make_provider();

/// Calls these functions in place of the loader's.
std::unique_ptr<Provider> make_provider_on(const Api& api);

}  // namespace kw::providers::opencl
