// Stands in for cuFFT: batches of unscaled complex transforms, on the plan's stream.
#include <complex>
#include <cstdint>
#include <map>
#include <mutex>
#include <numbers>
#include <vector>

#include "control.hpp"

namespace {

/// cuFFT's numbers, written out apart from the provider's.
constexpr unsigned invalid_plan = 1, alloc_failed = 2, invalid_value = 4, exec_failed = 6, invalid_size = 8;
constexpr unsigned c2c = 0x29, z2z = 0x69;

struct Plan {
  void* object = nullptr;
  void* stream = nullptr;
  std::size_t length = 0;
  std::size_t count = 0;
  unsigned type = 0;
};

std::mutex plans_mutex;
/// Never destroyed, since a queue may be at exit.
auto& plans = *new std::map<int, Plan>;
int last_plan = 0;

using Numbers = std::vector<std::complex<double>>;

/// Splits the sum by the least factor of its length. `sign` is the exponent's.
Numbers transformed(const Numbers& numbers, int sign) {
  const std::size_t length = numbers.size();
  if (length == 1) return numbers;
  std::size_t factor = 2;
  while (length % factor != 0) ++factor;
  Numbers sums(length);
  for (std::size_t first = 0; first < factor; ++first) {
    Numbers part;
    for (std::size_t i = first; i < length; i += factor) part.push_back(numbers[i]);
    part = transformed(part, sign);
    for (std::size_t k = 0; k < length; ++k) {
      const double turns = static_cast<double>(first * k % length) / static_cast<double>(length);
      sums[k] += part[k % part.size()] * std::polar(1.0, sign * 2 * std::numbers::pi * turns);
    }
  }
  return sums;
}

template <class T>
unsigned execute(int handle, unsigned type, const void* input, const void* output, int direction) {
  const std::scoped_lock lock(plans_mutex);
  if (!plans.contains(handle) || plans[handle].type != type) return invalid_plan;
  if (direction != -1 && direction != 1) return invalid_value;
  const Plan plan = plans[handle];
  const auto transform = [=](const std::vector<char*>& data) {
    for (std::size_t first = 0; first < plan.length * plan.count; first += plan.length) {
      const auto* from = reinterpret_cast<const std::complex<T>*>(data[0]) + first;
      auto* to = reinterpret_cast<std::complex<T>*>(data[1]) + first;
      for (const std::complex<double> sum : transformed(Numbers(from, from + plan.length), direction))
        *to++ = static_cast<std::complex<T>>(sum);
    }
  };
  constexpr std::size_t size = sizeof(std::complex<T>);
  const std::uint64_t bytes = plan.length * plan.count * size;
  return test_driver::queue_library_work("cufftExec", plan.object, plan.stream,
                                         {{input, bytes, size}, {output, bytes, size}}, transform)
             ? 0
             : exec_failed;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

unsigned cufftPlan1d(int* handle, int length, unsigned type, int count) {
  if (length < 1 || count < 1) return invalid_size;
  void* object = test_driver::create_library_object("cufftPlan1d");
  if (object == nullptr) return alloc_failed;
  const std::scoped_lock lock(plans_mutex);
  *handle = ++last_plan;
  plans[*handle] = {object, nullptr, static_cast<std::size_t>(length), static_cast<std::size_t>(count), type};
  return 0;
}

unsigned cufftSetStream(int handle, void* stream) {
  const std::scoped_lock lock(plans_mutex);
  if (!plans.contains(handle)) return invalid_plan;
  plans[handle].stream = stream;
  return 0;
}

unsigned cufftDestroy(int handle) {
  const std::scoped_lock lock(plans_mutex);
  const auto plan = plans.extract(handle);
  if (!plan) return invalid_plan;
  test_driver::destroy_library_object("cufftDestroy", plan.mapped().object);
  return 0;
}

unsigned cufftExecC2C(int handle, void* input, void* output, int direction) {
  return execute<float>(handle, c2c, input, output, direction);
}

unsigned cufftExecZ2Z(int handle, void* input, void* output, int direction) {
  return execute<double>(handle, z2z, input, output, direction);
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
