// What main() does in both kernway and kernway-silo.
#pragma once

#include <functional>

namespace kw::cli {

inline constexpr int failure_status = 1;
inline constexpr int usage_status = 2;

/// Returns the exit status: that of `body`, or the one for what it throws, which is reported.
int run_program(const std::function<int()>& body);

/// Tells where the installed plug-ins are, from this program's folder.
void set_plugin_folder(const char* relative_path);

}  // namespace kw::cli
