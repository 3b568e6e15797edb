#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "python/arrays/waiting.hpp"
#include "python/core/reports.hpp"

namespace kw::python {

/// Runs a short call that may wait for a lock or a driver without the GIL, and returns its result's report.
template <class Work>
nb::object briefly(const Work& work) {
  std::optional<nb::gil_scoped_release> unlocked(std::in_place);
  if constexpr (std::is_void_v<decltype(work())>) {
    work();
    unlocked.reset();
    return nb::none();
  } else {
    const auto result = work();
    unlocked.reset();
    return plain(result);
  }
}

/// For a long call, which goes on by itself after Ctrl-C. So `work` owns all that it uses.
template <class Work>
auto patiently(Work work) {
  const auto result = std::make_shared<std::optional<decltype(work())>>();
  run_or_leave([result, work = std::move(work)] { result->emplace(work()); });
  return std::move(*result).value();
}

}  // namespace kw::python
