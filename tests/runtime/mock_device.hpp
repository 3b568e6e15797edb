// A device like a GPU for tests: it has little memory of its own, runs each queue on a thread, never skips a
// launch, and tells observers nothing until someone asks. It fails the test if the runtime breaks a rule of
// the provider interface.
#pragma once

#include <cstdint>
#include <functional>

#include <kernway/kernway.hpp>

struct MockOptions {
  std::uint64_t memory = std::uint64_t{1} << 30;
  /// A command runs only when something waits for it, so an order that the runtime forgot is certainly wrong.
  bool is_reluctant = true;
  bool reaches_peers = false;
  bool records = false;
  bool runs_windows = true;
  /// Runs whenever the device is opened, and may throw.
  std::function<void()> on_open{};
  /// Its capabilities tell its `memory`.
  bool tells_memory = false;
};

enum class Operation : std::uint8_t { launch, upload, download, clear, copy, prepare, record, sensors };

struct Injection {
  Operation operation;
  kw::FailureClass failure_class = kw::FailureClass::transient;
  /// The call throws. Otherwise the command fails when its turn comes.
  bool at_once = false;
  /// How many succeed first.
  unsigned after = 0;
};

class MockExecutor;

/// A new device each time. Like every device, it lasts as long as the process.
class MockDevice : public kw::Device {
 public:
  explicit MockDevice(const MockOptions& options = {});

  /// Makes one operation fail.
  void inject(const Injection& injection) const;
  /// Runs inside the next call of that kind.
  void intercept(Operation operation, std::function<void()> action) const;

  [[nodiscard]] unsigned calls(Operation operation) const;
  [[nodiscard]] unsigned launches_run() const;
  [[nodiscard]] std::size_t queues_made() const;
  [[nodiscard]] std::uint64_t bytes_allocated() const;
  /// The address of the first argument of the last launch.
  [[nodiscard]] std::uint64_t last_address() const;

 private:
  [[nodiscard]] MockExecutor& executor() const;
};
