// The real provider on the test driver, below the runtime.
#pragma once

#include <algorithm>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <gtest/gtest.h>
#include <kernway/providers/provider.hpp>

#include "base/process.hpp"
#include "driver/control.hpp"
#include "providers/compiled_module.hpp"
#include "providers/cuda/cuda_provider.hpp"

namespace cuda_tests {

using namespace kw::providers;

inline ::testing::AssertionResult mentions(std::string_view text, std::string_view part) {
  if (text.find(part) != std::string_view::npos) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "\"" << part << "\" is not in \"" << text << "\"";
}

/// As in "resource, not started: MESSAGE".
inline std::string verdict_on(const std::exception_ptr& failure) {
  if (!failure) return "no error";
  try {
    std::rethrow_exception(failure);
  } catch (const kw::OutOfMemoryError& error) {
    return std::string("out of memory: ") + error.what();
  } catch (const kw::DeviceError& error) {
    constexpr std::array classes{"transient", "resource", "kernel bug", "device lost"};
    return classes.at(static_cast<std::size_t>(error.failure_class())) +
           std::string(error.effect() == kw::FailureEffect::not_started ? ", not started: "
                                                                        : ", may have written: ") +
           error.what();
  } catch (const kw::UnsupportedError& error) {
    return std::string("unsupported: ") + error.what();
  } catch (const kw::Error& error) {
    return error.what();
  }
}

template <class Action>
std::string verdict_of(Action action) {
  try {
    static_cast<void>(action());
  } catch (...) {
    return verdict_on(std::current_exception());
  }
  return "no error";
}

#define EXPECT_VERDICT(expression, part) EXPECT_TRUE(mentions(verdict_of([&] { return expression; }), part))

class Watcher final : public Observer {
 public:
  bool starting() noexcept override { return true; }
  void print(std::uint64_t /*site*/, const std::uint64_t* words) noexcept override {
    printed.push_back(words[0]);
  }
  void finished(const Outcome& result) noexcept override {
    outcome = result;
    ++endings;
  }

  std::vector<std::uint64_t> printed;
  Outcome outcome;
  int endings = 0;
};

inline const CompiledModule& test_kernels() {
  static const CompiledModule module([] {
    const kw::ProcessResult result = kw::run_process({COMPILER, "compile", KERNELS, "--emit", "image"});
    if (!result.succeeded()) throw kw::Error(result.errors);
    return result.output;
  }());
  return module;
}

/// An open device with a queue. It frees all that it made.
class Rig {
 public:
  explicit Rig(Provider& provider, std::size_t index = 0, bool timed = false)
      : executor(provider.open(index)),
        code(executor->load(test_kernels())),
        queue(executor->create_queue(timed)) {}
  ~Rig() {
    queue->wait(last_);
    for (const Memory block : blocks_) executor->release(block);
  }

  Watcher& watcher() { return watchers.emplace_back(); }

  Binding buffer(const std::vector<int>& values) {
    const std::span bytes = std::as_bytes(std::span(values));
    const Place place{blocks_.emplace_back(executor->allocate((bytes.size() + 255) / 256 * 256))};
    queue->wait(queue->upload(bytes, place, watcher()));
    return {place, values.size()};
  }

  template <class T>
  Binding value(const T& content) {
    const std::span bytes = std::as_bytes(std::span(&content, 1));
    return {.value = values_.emplace_back(bytes.begin(), bytes.end())};
  }

  std::vector<int> read(const Binding& buffer) {
    std::vector<int> values(buffer.length);
    queue->wait(queue->download(buffer.place, std::as_writable_bytes(std::span(values)), watcher()));
    return values;
  }

  Dispatch dispatch(std::string_view name, Size3 items, std::vector<Binding> arguments, Size3 group = {},
                    std::uint64_t shared_bytes = 0) {
    const auto& kernels = test_kernels().kernels().functions;
    const std::size_t kernel = std::ranges::find(kernels, name, &kw::ir::Function::name) - kernels.begin();
    return {code.get(), kernel, items, group, shared_bytes, arguments_.emplace_back(std::move(arguments))};
  }

  /// Its watcher is watchers.back().
  Ticket launch(const Dispatch& dispatch) {
    executor->prepare(dispatch);
    return last_ = queue->launch(dispatch, watcher());
  }

  Ticket replay(Recording& recording, std::size_t launches) {
    std::vector<Observer*> observers(launches);
    for (Observer*& observer : observers) observer = &watcher();
    return last_ = queue->replay(recording, observers);
  }

  const std::unique_ptr<Executor> executor;
  const std::unique_ptr<Code> code;
  const std::unique_ptr<Queue> queue;
  std::deque<Watcher> watchers;

 private:
  Ticket last_ = 0;
  std::vector<Memory> blocks_;
  std::deque<std::vector<std::byte>> values_;
  std::deque<std::vector<Binding>> arguments_;
};

/// Each test has a new machine, and must leave it clean.
class Cuda : public ::testing::Test {
 protected:
  Provider& start(const test_driver::Settings& settings = {}) {
    test_driver::restart(settings);
    provider_ = cuda::make_provider();
    static_cast<void>(provider_->device_count());
    return *provider_;
  }

  void TearDown() override {
    EXPECT_EQ(test_driver::take_violations(), "");
    EXPECT_EQ(test_driver::live_objects(), 0U);
    EXPECT_EQ(test_driver::current_device(), -1);
  }

 private:
  std::unique_ptr<Provider> provider_;
};

}  // namespace cuda_tests
