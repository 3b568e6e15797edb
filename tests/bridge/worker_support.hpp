// For tests of devices in worker processes.
#pragma once

#include <sys/wait.h>

#include <chrono>
#include <csignal>
#include <fstream>
#include <thread>

#include "faulty_bridge.hpp"
#include "providers/isolation/isolated_provider.hpp"
#include "runtime/access.hpp"
#include "runtime/device_state.hpp"
#include "unchecked_kernels.hpp"

/// Four terabytes past a buffer, where nothing is mapped.
inline constexpr std::uint64_t wild_index = std::uint64_t{1} << 40U;

inline kw::providers::Registration built_in(std::string_view name) {
  const auto all = kw::providers::built_in_providers();
  return *std::ranges::find(all, name, &kw::providers::Registration::name);
}

/// Throws kw::Error if it has no device.
inline kw::providers::Provider& start_isolated(const kw::providers::Registration& inner) {
  static auto& kept = *new std::vector<kw::providers::Started>;
  const auto& started = kept.emplace_back(kw::providers::start(kw::providers::isolation::isolate(inner)));
  if (started.device_count == 0) throw kw::Error(started.why_none);
  return *started.provider;
}

/// A device that no other test knows, whose worker ends with the test.
struct OwnWorker {
  explicit OwnWorker(const kw::providers::Registration& inner = built_in("cpu"))
      : device(kw::detail::Access::construct<kw::Device>(
            kw::detail::DeviceState::create(inner.name, start_isolated(inner), 0, true))),
        id(static_cast<pid_t>(device.worker_process_id().value_or(0))) {}
  OwnWorker(const OwnWorker&) = delete;
  OwnWorker& operator=(const OwnWorker&) = delete;
  ~OwnWorker() {
    failure_of([&] { return ::kill(static_cast<pid_t>(device.worker_process_id().value_or(id)), SIGKILL); });
  }

  [[nodiscard]] std::string file(const std::string& name) const {
    return "/proc/" + std::to_string(id) + "/" + name;
  }

  const kw::Device device;
  const pid_t id;
};

inline std::vector<std::string> lines_with(std::string_view part, const std::filesystem::path& path) {
  std::vector<std::string> lines;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.find(part) != std::string::npos) lines.push_back(line);
  }
  return lines;
}

/// Its other threads may run on for a while after the signal is sent.
inline void stop_process(pid_t child) {
  ::kill(child, SIGSTOP);
  siginfo_t change{};
  ::waitid(P_PID, child, &change, WSTOPPED | WEXITED | WNOWAIT);
}

/// Not even a zombie is left.
inline bool is_gone(pid_t process) {
  return comes_true([&] { return ::kill(process, 0) != 0; });
}

template <class Action>
std::string loss_of(Action action) {
  const std::optional<kw::DeviceError> error = failure_of(action);
  return error && error->failure_class() == kw::FailureClass::device_lost ? error->what() : "(no loss)";
}

class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value) : name_(name) {
    if (const char* earlier = std::getenv(name)) earlier_ = earlier;
    ::setenv(name, value.c_str(), 1);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { earlier_ ? ::setenv(name_, earlier_->c_str(), 1) : ::unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> earlier_;
};
