// Each measure prints a line of JSON for each of its cases, and throws if a result is wrong.
#pragma once

#include <string>

namespace bench {

struct Trial {
  /// A provider or an id.
  std::string device;
  unsigned rounds = 9;
  /// Shrinks the work.
  double scale = 1;
};

/// It comes first, because it also times the driver's start.
void measure_restart(const Trial& trial);
void measure_launch(const Trial& trial);
void measure_chain(const Trial& trial);
void measure_isolation(const Trial& trial);
void measure_batching(const Trial& trial);
void measure_memory(const Trial& trial);

}  // namespace bench
