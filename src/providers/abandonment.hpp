// What is left behind when a device is given up with a kernel still running.
#pragma once

#include <exception>
#include <memory>
#include <string_view>

#include <kernway/base/error.hpp>

namespace kw::providers {

/// For what such a device may still read or write.
void keep_for_good(std::shared_ptr<const void> object);

/// What its commands end with.
std::exception_ptr abandonment_of(std::string_view device, FailureEffect effect);

/// For a provider that is asked to open it again too soon.
[[noreturn]] void refuse_while_running(std::string_view device);

}  // namespace kw::providers
