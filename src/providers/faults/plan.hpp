// Which launches are to fail. There is one plan for the process, and any thread may use it.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kw::providers::faults {

enum class Kind : std::uint8_t { transient, partial, oom, lost, hang, crash };

struct Rule {
  std::string provider;
  Kind kind;
  /// Launches of that provider, from 1, both included.
  std::uint64_t first;
  std::uint64_t last;
};

/// Throws kw::Error, quoting the entry at fault. The providers' names are not checked.
std::vector<Rule> parse_rules(std::string_view text);

/// Restarts the counts. Of two rules for one launch, the earlier wins.
void set_plan(std::vector<Rule> rules);
/// Does nothing if there has already been a plan.
void set_first_plan(std::vector<Rule> rules);

/// Whether a rule is left. If not, nothing needs to be counted.
inline std::atomic<bool> is_armed = false;
inline std::atomic<std::uint64_t> plans_so_far = 0;

struct Strike {
  Kind kind;
  /// For the error.
  std::string message;
};

/// Counts one launch, and returns its fault.
std::optional<Strike> count_launch(const std::string& provider);
/// Since the plan was set.
std::uint64_t strike_count();

}  // namespace kw::providers::faults
