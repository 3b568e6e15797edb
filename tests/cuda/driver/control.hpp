// What a test that links the test driver can make it do. Other programs find it through LD_LIBRARY_PATH, and
// get the default settings.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace test_driver {

struct Settings {
  int version = 13000;
  int devices = 2;  ///< At most 2.
  int architecture = 90;
  bool has_peer_access = true;
  std::uint64_t memory_bytes = std::uint64_t{16} << 30;
  unsigned largest_grid_x = 0x7fffffff;
  unsigned largest_grid_y_and_z = 65535;
  /// What each kernel takes, unless it was compiled with a lower limit.
  unsigned registers = 32;
  unsigned least_registers = 16;
};

/// As in a new process.
void restart(const Settings& settings = {});

/// After `skipped` more calls, one call of a function such as "cuMemAlloc" fails.
void fail_call(const std::string& function, unsigned result, unsigned skipped = 0);
/// After `skipped` more kernels have run, one ends in a sticky error.
void fail_kernel(unsigned result, unsigned skipped = 0);

/// While this holds, no kernel finishes. A program that has not linked the driver can look it up by name.
extern "C" void hang_kernels(bool hang);

/// As storage does, past every stream. False unless the range is in a block of the current context.
bool write_to_card(std::uint64_t address, const std::string& bytes);

/// Of a card's memory.
struct Range {
  const void* address;
  std::uint64_t bytes;
  std::uint64_t alignment;
};

/// These three are for the stand-ins of libraries, and count as a call of `function`. A handle or a plan is
/// an object of the current context; null if the call fails.
void* create_library_object(const char* function);
void destroy_library_object(const char* function, void* object);
/// `work` runs in its turn on the stream, as a kernel does, and gets the host's address of each range.
bool queue_library_work(const char* function, void* object, void* stream, const std::vector<Range>& ranges,
                        const std::function<void(const std::vector<char*>&)>& work);

std::uint64_t calls_of(const std::string& function);
std::uint64_t kernels_run();
/// Contexts, blocks, modules, streams, events and graphs.
std::uint64_t live_objects();
/// The device whose context is current on this thread, or -1.
int current_device();

/// The rules that were broken since the last call, a line for each. Any that remain make the process fail.
std::string take_violations();

}  // namespace test_driver
#pragma GCC visibility pop
