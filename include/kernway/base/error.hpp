#pragma once

#include <array>
#include <cstddef>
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

}  // namespace kw
