#pragma once

#include <kernway/runtime/launch_report.hpp>

namespace kw::cli {

/// Sums up the reports of a command's launches, and tells their detours on standard error.
class Itinerary {
 public:
  void add(const LaunchReport& report);

  /// The last launch's device, the most attempts that one launch took, and the first detours.
  [[nodiscard]] const LaunchReport& summary() const { return summary_; }

 private:
  LaunchReport summary_;
};

}  // namespace kw::cli
