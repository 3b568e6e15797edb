#pragma once

#include <filesystem>

namespace bench {

/// Prints the times of a reduction, a scan and a sort beside CUB's, which nvcc builds from `peer_source`. A
/// small run is for the test driver, on which CUB cannot run, and only checks Kernway's results.
void compare_algorithms(const std::filesystem::path& peer_source, bool is_small);

}  // namespace bench
