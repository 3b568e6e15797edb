// One replay runs at a time in a process. Call these without the runtime's lock, and with no Claim but a
// loan.
#pragma once

#include <exception>
#include <memory>

namespace kw::detail {

class Entry;

/// Rebuilds the entry, from as far back in the log as is needed. Each launch on the way that a device had
/// failed gets its outcome. Returns a RebuildError if a launch that once succeeded can now run nowhere.
std::exception_ptr replay(const std::shared_ptr<Entry>& target);

/// Frees what replays keep for those that may follow.
void clear_workbench();

}  // namespace kw::detail
