#pragma once

#include <chrono>
#include <span>
#include <vector>

#include "cli/commands.hpp"

namespace kw::cli {

using Milliseconds = std::chrono::duration<double, std::milli>;

/// A command's kernel with its arguments, from the files that they come from to those that they go to.
class Job {
 public:
  /// Compiles the kernel, and checks all that can be checked without reading the data.
  explicit Job(const KernelCommand& command);

  [[nodiscard]] const Kernel& kernel() const { return kernel_; }
  [[nodiscard]] std::span<Binding> bindings() { return bindings_; }

  /// Reads the data, if the machine has room for that many copies of each buffer that the kernel writes.
  std::vector<Argument> load(unsigned copies_of_results);

  /// No file is replaced until all are written.
  void save() const;
  void print_as_text() const;
  /// One object, with a member for each buffer.
  void print_as_json() const;

 private:
  const KernelCommand& command_;
  const Kernel kernel_;
  std::vector<Binding> bindings_;
};

}  // namespace kw::cli
