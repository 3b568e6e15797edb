#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

namespace kw {

/// The base of every exception that Kernway throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The source is not valid C++ or leaves the kernel language. what() holds the compiler's diagnostics.
class CompileError : public Error {
 public:
  using Error::Error;
};

struct SourceLocation {
  std::string file;
  unsigned line = 0;
  unsigned column = 0;
};

/// A running kernel used a bad index or pointer, divided by zero or failed an assertion.
class KernelError : public Error {
 public:
  KernelError(const std::string& message, SourceLocation location, std::array<std::size_t, 3> item)
      : Error(message), location_(std::move(location)), item_(item) {}

  [[nodiscard]] const SourceLocation& location() const noexcept { return location_; }
  /// The global id of the item at fault.
  [[nodiscard]] const std::array<std::size_t, 3>& item() const noexcept { return item_; }

 private:
  SourceLocation location_;
  std::array<std::size_t, 3> item_;
};

/// The device lacks something that the kernel or its launch needs, such as double. Nothing has run, and
/// another device may do.
class UnsupportedError : public Error {
 public:
  using Error::Error;
};

enum class FailureClass : std::uint8_t {
  transient,    ///< The same work may succeed if it is tried again.
  resource,     ///< Something ran out, such as memory. The device still works.
  kernel_bug,   ///< The work itself is wrong, so it would fail anywhere.
  device_lost,  ///< The device runs nothing more in this process, and its memory is gone.
};

enum class FailureEffect : std::uint8_t { not_started, may_have_written };

/// A device or its driver failed.
class DeviceError : public Error {
 public:
  DeviceError(const std::string& message, FailureClass failure_class, FailureEffect effect)
      : Error(message), failure_class_(failure_class), effect_(effect) {}

  [[nodiscard]] FailureClass failure_class() const noexcept { return failure_class_; }
  [[nodiscard]] FailureEffect effect() const noexcept { return effect_; }

 private:
  FailureClass failure_class_;
  FailureEffect effect_;
};

class OutOfMemoryError : public DeviceError {
 public:
  explicit OutOfMemoryError(const std::string& message)
      : DeviceError(message, FailureClass::resource, FailureEffect::not_started) {}
};

/// Something took longer than it was allowed to.
class TimeoutError : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

/// The work was called off, by a reset or by its owner.
class CancelledError : public DeviceError {
 public:
  CancelledError(const std::string& message, FailureEffect effect)
      : DeviceError(message, FailureClass::transient, effect) {}
};

}  // namespace kw
