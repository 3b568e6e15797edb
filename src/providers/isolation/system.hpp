// All that isolation needs of Linux beyond POSIX.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/descriptor.hpp"

namespace kw::providers::isolation {

/// A file without a name that can only grow, so that no mapping of it raises SIGBUS. Throws kw::Error.
Descriptor create_memory_file();
/// Returns false with `errno` set.
bool grow_memory_file(int file, std::uint64_t bytes);

struct SocketPair {
  /// Throws kw::Error.
  SocketPair();

  Descriptor ours;
  Descriptor theirs;
};

/// Raises no SIGPIPE, and returns false if the socket is full or closed. A signal handler may call it.
bool send_byte(int socket, std::uint8_t byte);

/// Returns at once unless the word, which processes share, holds `seen`. It may return early.
void sleep_on(const std::atomic<std::uint32_t>& word, std::uint32_t seen,
              std::optional<std::chrono::milliseconds> limit);
void wake_sleepers_on(const std::atomic<std::uint32_t>& word);

/// The one that runs the calling thread just now.
int current_processor();

/// The number that a spawned program knows the first of its descriptors by. The others follow.
inline constexpr int first_passed_descriptor = 3;

/// Starts a program that inherits only standard output, standard error and `passed`. It has the default
/// handling of signals, and a process group of its own, so a terminal's signals miss it. Throws kw::Error.
pid_t spawn_apart(const std::vector<std::string>& command, std::span<const int> passed);

/// Has the system kill this process when the thread that spawned it ends. False if that is too late.
bool end_with_spawning_thread(pid_t parent);

/// Such as SIGSEGV.
std::string signal_name(int number);

}  // namespace kw::providers::isolation
