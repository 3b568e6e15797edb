// Drives the provider directly, as the runtime would.
#pragma once

#include <algorithm>
#include <deque>
#include <string>
#include <vector>

#include <gtest/gtest.h>
#include <kernway/kernway.hpp>

#include "providers/compiled_module.hpp"
#include "providers/opencl/api.hpp"
#include "providers/opencl/opencl_provider.hpp"
#include "runtime/compiler_client.hpp"

namespace opencl_test {

using namespace kw::providers;
using opencl::Api;

inline const Api& real() {
  static const Api api = Api::load();
  return api;
}

inline const CompiledModule& test_module() {
  static const CompiledModule module(kw::run_compiler(KERNELS, {.math = kw::MathMode::strict},
                                                      std::vector<std::string>{"--emit", "image"},
                                                      KW_DETAIL_COMPILER)
                                         .output);
  return module;
}

template <class Exception, class Action>
::testing::AssertionResult throws(std::string_view words, Action&& action) {
  try {
    action();
  } catch (const Exception& error) {
    if (std::string_view(error.what()).find(words) != std::string_view::npos)
      return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure() << "it threw: " << error.what();
  }
  return ::testing::AssertionFailure() << "it did not throw";
}

#define EXPECT_THROWS(Exception, expression, words) \
  EXPECT_TRUE(throws<Exception>(words, [&] { static_cast<void>(expression); }))

struct Witness final : Observer {
  bool starting() noexcept override { return true; }
  void print(std::uint64_t /*site*/, const std::uint64_t* words) noexcept override {
    printed.push_back(words[0]);
  }
  void finished(const Outcome& result) noexcept override { outcome = result; }

  std::vector<std::uint64_t> printed;
  std::optional<Outcome> outcome;
  Ticket ticket = 0;
  std::vector<Binding> arguments;
  Dispatch dispatch;
};

/// It views `value`, which must outlive the launch.
template <class T>
Binding value_of(const T& value) {
  return {.value = std::as_bytes(std::span(&value, 1))};
}

struct Shape {
  Size3 items{1, 1, 1};
  Size3 group{};
  std::uint64_t shared_bytes = 0;
};

inline Shape row(std::uint64_t items, std::uint64_t group = 0) {
  return {{items, 1, 1}, group != 0 ? Size3{group, 1, 1} : Size3{}};
}

class Rig {
 public:
  explicit Rig(const Api& api = real(), std::size_t index = 0) : provider(opencl::make_provider_on(api)) {
    device_count = provider->device_count();
    description = provider->describe(index);
    executor = provider->open(index);
    code = executor->load(test_module());
    queue = executor->create_queue(true);
  }
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;
  ~Rig() { queue->wait(UINT64_MAX); }

  [[nodiscard]] bool is_simulated() const { return description.name.starts_with("Oclgrind"); }

  template <class T>
  Binding buffer(const std::vector<T>& content) {
    const Binding made{{executor->allocate((content.size() * sizeof(T) + 255) / 256 * 256)}, content.size()};
    Witness witness;
    queue->wait(queue->upload(std::as_bytes(std::span(content)), made.place, witness));
    return made;
  }

  template <class T = int>
  std::vector<T> read(const Binding& buffer) {
    std::vector<T> content(buffer.length);
    Witness witness;
    queue->wait(queue->download(buffer.place, std::as_writable_bytes(std::span(content)), witness));
    if (witness.outcome->error) std::rethrow_exception(witness.outcome->error);
    return content;
  }

  [[nodiscard]] Dispatch dispatch_of(std::string_view kernel, const Shape& shape = {}) const {
    const auto& functions = test_module().kernels().functions;
    const auto index = std::ranges::find(functions, kernel, &kw::ir::Function::name) - functions.begin();
    return {code.get(), static_cast<std::size_t>(index), shape.items, shape.group, shape.shared_bytes};
  }

  void prepare(std::string_view kernel, const Shape& shape = {}) const {
    executor->prepare(dispatch_of(kernel, shape));
  }

  Witness& start(std::string_view kernel, const Shape& shape, std::vector<Binding> arguments,
                 Queue* other_queue = nullptr) {
    Witness& witness = witnesses_.emplace_back();
    witness.arguments = std::move(arguments);
    witness.dispatch = dispatch_of(kernel, shape);
    executor->prepare(witness.dispatch);
    witness.dispatch.arguments = witness.arguments;
    witness.ticket = (other_queue != nullptr ? *other_queue : *queue).launch(witness.dispatch, witness);
    return witness;
  }

  /// Throws the error of its outcome.
  Witness& run(std::string_view kernel, const Shape& shape, std::vector<Binding> arguments) {
    Witness& witness = start(kernel, shape, std::move(arguments));
    queue->wait(witness.ticket);
    if (witness.outcome->error) std::rethrow_exception(witness.outcome->error);
    return witness;
  }

  /// Whether a plain kernel gives the right result.
  [[nodiscard]] bool works() {
    const Binding data = buffer<int>({1, 2, 3});
    run("add", row(3), {value_of(10), data});
    return read(data) == std::vector{11, 12, 13};
  }

  std::unique_ptr<Provider> provider;
  std::size_t device_count = 0;
  Description description;
  std::unique_ptr<Executor> executor;
  std::unique_ptr<Code> code;
  std::unique_ptr<Queue> queue;

 private:
  std::deque<Witness> witnesses_;
};

}  // namespace opencl_test
