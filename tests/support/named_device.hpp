#pragma once

#include <string>
#include <string_view>

#include <kernway/kernway.hpp>

#include "runtime/access.hpp"
#include "runtime/catalog.hpp"

/// As kw::Device, but `isolated-NAME` runs in a worker.
inline kw::Device named_device(std::string_view name) {
  constexpr std::string_view prefix = "isolated-";
  if (!name.starts_with(prefix)) return kw::Device(name);
  name.remove_prefix(prefix.size());
  const kw::detail::Scope scope{.isolated = {std::string(name.substr(0, name.find(':')))}};
  return kw::detail::Access::construct<kw::Device>(kw::detail::find_device(name, scope));
}
