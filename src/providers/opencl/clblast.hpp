#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "providers/opencl/context.hpp"
#include "providers/routines.hpp"

namespace kw::providers::opencl {

/// CLBlast on one open device. Any thread may use it.
class ClBlast {
 public:
  explicit ClBlast(const Context& context) : context_(context) {}
  ClBlast(const ClBlast&) = delete;
  ClBlast& operator=(const ClBlast&) = delete;
  ~ClBlast();

  /// Whether it is to multiply matrices of that type. The first call has it compile its kernels, and tries
  /// them.
  [[nodiscard]] bool serves(DataType type) const;
  /// Whether it also takes these sizes and places.
  [[nodiscard]] bool serves(const MatrixProduct& product) const;

  /// Queues a product that it serves, and returns the last event. Null if it fails, perhaps midway.
  [[nodiscard]] Owned<cl_event> enqueue(cl_command_queue queue, const MatrixProduct& product) const;

 private:
  enum class Trial : std::uint8_t { pending, passed, failed };

  template <class T>
  [[nodiscard]] bool passes_trial(DataType type) const;

  const Context& context_;
  /// For float and for double.
  mutable std::array<std::atomic<Trial>, 2> trials_{};
};

}  // namespace kw::providers::opencl
