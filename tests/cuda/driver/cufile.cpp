// Stands in for cuFile. KERNWAY_TEST_CUFILE, which a worker inherits, names one thing that goes wrong.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>

#include "control.hpp"
#include "providers/cuda/cufile_api.hpp"

namespace {

using namespace kw::providers::cuda::cufile_api;

/// cuFile's numbers, written out apart from the provider's.
constexpr unsigned no_driver = 5001, io_not_supported = 5008, bad_pointer = 5012, bad_flags = 5019,
                   bad_value = 5022;
/// Less than is asked for, and no multiple of a block.
constexpr std::size_t most_at_once = 1'000'000;

std::atomic<bool> is_open = false;

bool suffers(std::string_view trouble) {
  const char* chosen = std::getenv("KERNWAY_TEST_CUFILE");
  return chosen != nullptr && trouble == chosen;
}

Status status(unsigned code) { return {static_cast<Code>(code)}; }

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

Status cuFileDriverOpen() {
  is_open = !suffers("no driver");
  return status(is_open ? 0 : no_driver);
}

Status cuFileDriverGetProperties(Properties* properties) {
  if (!suffers("compatibility mode")) *properties = {.major_version = 2, .supported_storage = 1U << 4U};
  return status(is_open ? 0 : no_driver);
}

Status cuFileHandleRegister(Handle* handle, File* file) {
  if (!is_open) return status(no_driver);
  if (file->kind != 1 || file->operations != nullptr) return status(bad_value);
  if ((::fcntl(file->descriptor, F_GETFL) & O_DIRECT) == 0) return status(bad_flags);
  if (suffers("wrong file system")) return status(io_not_supported);
  // The real one also serves ranges that O_DIRECT would refuse.
  ::fcntl(file->descriptor, F_SETFL, 0);
  *handle = new int(file->descriptor);
  return status(0);
}

void cuFileHandleDeregister(Handle handle) { delete static_cast<int*>(handle); }

ssize_t cuFileRead(Handle handle, void* to, std::size_t bytes, off_t file_offset, off_t registered_offset) {
  if (registered_offset != 0) return -ssize_t{bad_value};
  if (file_offset >= static_cast<off_t>(most_at_once)) {
    if (suffers("crash")) std::abort();
    errno = EIO;
    if (suffers("bad disk")) return -1;
  }
  std::string data(std::min(bytes, most_at_once), '\0');
  const ssize_t length = ::pread(*static_cast<int*>(handle), data.data(), data.size(), file_offset);
  if (length <= 0) return length;
  data.resize(length);
  return test_driver::write_to_card(reinterpret_cast<std::uint64_t>(to), data) ? length
                                                                               : -ssize_t{bad_pointer};
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
