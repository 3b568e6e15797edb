#include "providers/cpu/host.hpp"

#include <pthread.h>
#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <limits>
#include <string_view>

#include <fmt/format.h>
#include <kernway/base/error.hpp>

#include "image/instruction_set.hpp"
#include "providers/cpu/cgroup.hpp"

namespace kw::providers::cpu {
namespace {

// One cpu_set_t holds 1024 processors, and the kernel refuses a mask that is too short for the machine.
using Affinity = std::array<cpu_set_t, 8>;

std::optional<Affinity> process_affinity() {
  Affinity mask{};
  if (::sched_getaffinity(::getpid(), sizeof mask, mask.data()) != 0) return std::nullopt;
  return mask;
}

std::string cpuinfo_field(std::string_view key) {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line) && !line.empty();) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with(key) && colon != std::string::npos) return line.substr(colon + 2);
  }
  return {};
}

struct Stack {
  std::uintptr_t lowest = 0;
  std::size_t size = 0;
};

Stack stack_of_this_thread() {
  pthread_attr_t attributes;
  if (::pthread_getattr_np(::pthread_self(), &attributes) != 0) return {};
  void* lowest = nullptr;
  std::size_t size = 0;
  ::pthread_attr_getstack(&attributes, &lowest, &size);
  ::pthread_attr_destroy(&attributes);
  return {reinterpret_cast<std::uintptr_t>(lowest), size};
}

}  // namespace

unsigned usable_threads() {
  if (const char* variable = std::getenv("KERNWAY_THREADS"); variable != nullptr && *variable != '\0') {
    const std::string text = variable;
    unsigned threads = 0;
    const char* end = text.data() + text.size();
    if (std::from_chars(text.data(), end, threads).ptr != end || threads < 1 || threads > max_threads) {
      throw Error(
          fmt::format("KERNWAY_THREADS is '{}', but must be a number from 1 to {}", text, max_threads));
    }
    return threads;
  }
  const std::optional<Affinity> mask = process_affinity();
  double threads = mask ? CPU_COUNT_S(sizeof *mask, mask->data()) : std::thread::hardware_concurrency();
  if (const auto quota = read_cgroup_limits().cpus) threads = std::min(threads, std::ceil(*quota));
  return std::clamp(static_cast<unsigned>(threads), 1U, max_threads);
}

std::uint64_t usable_memory() {
  static const std::uint64_t bytes = [] {
    const auto physical = static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
    return std::min(physical, read_cgroup_limits().memory_bytes.value_or(physical));
  }();
  return bytes;
}

std::optional<std::uint64_t> available_memory() {
  const auto bytes_in = [](const char* path, std::string_view field) -> std::optional<std::uint64_t> {
    std::ifstream file(path);
    for (std::string word; file >> word;) {
      if (std::uint64_t kib = 0; word == field && file >> kib) return kib << 10;
    }
    return std::nullopt;
  };
  const std::optional<std::uint64_t> of_machine = bytes_in("/proc/meminfo", "MemAvailable:");
  if (!of_machine) return std::nullopt;
  const std::uint64_t held = std::min(bytes_in("/proc/self/status", "RssAnon:").value_or(0), usable_memory());
  return std::min(*of_machine, usable_memory() - held);
}

const std::vector<std::string_view>& instruction_sets() {
  // Never destroyed, since destructors of static objects may launch.
  static const auto& sets = *new std::vector(image::cpu::usable_instruction_sets());
  return sets;
}

std::uint64_t last_cache_bytes() {
  static const std::uint64_t bytes = [] {
    // On AMD, sysconf adds up caches that one core cannot use.
    std::uint64_t kibibytes = 0;
    std::ifstream("/sys/devices/system/cpu/cpu0/cache/index3/size") >> kibibytes;
    return kibibytes != 0 ? kibibytes * 1024 : std::numeric_limits<std::uint64_t>::max();
  }();
  return bytes;
}

std::string processor_name() {
  std::string name = cpuinfo_field("model name");
  name.erase(name.find_last_not_of(' ') + 1);
  if (utsname system{}; name.empty() && ::uname(&system) == 0) name = fmt::format("{} CPU", system.machine);
  return name;
}

std::optional<double> processor_mhz() {
  if (double khz = 0; std::ifstream("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq") >> khz) {
    return khz / 1000;
  }
  const std::string text = cpuinfo_field("cpu MHz");
  double mhz = 0;
  std::from_chars(text.data(), text.data() + text.size(), mhz);
  return mhz > 0 ? std::optional(mhz) : std::nullopt;
}

std::optional<std::uint64_t> steady_clock_resolution_nanos() {
  timespec resolution{};
  if (::clock_getres(CLOCK_MONOTONIC, &resolution) != 0) return std::nullopt;
  return resolution.tv_sec * 1'000'000'000 + resolution.tv_nsec;
}

SignalsBlocked::SignalsBlocked() {
  sigset_t blocked;
  sigfillset(&blocked);
  // Crash handlers and profilers must still see the thread.
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGPROF}) sigdelset(&blocked, signal);
  ::pthread_sigmask(SIG_SETMASK, &blocked, &previous_);
}

SignalsBlocked::~SignalsBlocked() { ::pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

std::thread start_worker_thread(std::function<void()> body) {
  const SignalsBlocked inherited_by_the_thread;
  std::thread thread(std::move(body));
  ::pthread_setname_np(thread.native_handle(), "kernway");
  if (const std::optional<Affinity> mask = process_affinity()) {
    ::pthread_setaffinity_np(thread.native_handle(), sizeof *mask, mask->data());
  }
  return thread;
}

bool stack_has_room(std::size_t bytes) {
  thread_local const Stack stack = stack_of_this_thread();
  const std::uintptr_t room = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) - stack.lowest;
  return room >= bytes && room <= stack.size;
}

}  // namespace kw::providers::cpu
