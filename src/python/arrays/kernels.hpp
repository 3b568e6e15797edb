#pragma once

#include <functional>
#include <span>

#include <nanobind/nanobind.h>
#include <kernway/runtime/launcher.hpp>

namespace kw::python {

using CallUser = std::function<void(const Kernel&, const LaunchShape&, std::span<const Argument>)>;

/// Takes the arguments of a kw.Kernel's call, apart from `device` and `timeout`, and lets `use` launch it, as
/// the work of run_or_stop.
void with_call(nanobind::handle kernel, nanobind::handle positional, nanobind::handle keywords,
               const CallUser& use, const std::function<void()>& stop = {});

}  // namespace kw::python
