// Chains stages that work on different items at the same time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <future>
#include <memory>
#include <type_traits>
#include <utility>

#include <kernway/bridge/batcher.hpp>
#include <kernway/bridge/bridge.hpp>
#include <kernway/bridge/slots.hpp>

namespace kw {

struct PipelineOptions {
  /// Items that wait ahead of each stage. A stage whose successor has no room waits, and at last `submit`
  /// does.
  std::int64_t max_queued = 4;
};

namespace detail {

class PipelineState;

/// kw::Pipeline for values whose type is known only at run time.
class UntypedPipeline {
 public:
  using Value = std::shared_ptr<void>;
  using Stage = std::function<Value(const Value&)>;
  /// Called once, with a value or an error.
  using Delivery = std::function<void(const Value&, const std::exception_ptr&)>;

  explicit UntypedPipeline(const PipelineOptions& options);
  UntypedPipeline(UntypedPipeline&&) = default;
  UntypedPipeline& operator=(UntypedPipeline&&) = default;

  /// At least `room` items can wait ahead of it.
  void append(Stage stage, std::size_t room = 0);
  void submit(Value value, Delivery delivery) const;
  void close() const;
  void cancel() const;

 private:
  [[nodiscard]] PipelineState& state() const;

  std::shared_ptr<PipelineState> state_;
};

struct LaunchStage {
  bool is_in_place;
  /// Launches an item for each element of the input, and waits.
  std::function<void(const UntypedBuffer& input, const UntypedBuffer& output)> run;
};

/// Throws kw::Error if the arguments do not suit the kernel.
LaunchStage launch_stage(const Bridge& bridge, OpenCall call);

}  // namespace detail

/// Each stage has a thread, and takes the items in the order of their submission. An item for which a stage
/// throws skips the rest, and has that error as its outcome. Destruction finishes the items under way.
template <class Input, class Output = Input>
class Pipeline {
 public:
  explicit Pipeline(const PipelineOptions& options = {})
    requires std::is_same_v<Input, Output>
      : stages_(options) {}

  /// Appends a function of the host. Stages cannot be added after the first `submit`.
  template <std::invocable<Output> Function>
  [[nodiscard]] auto then(Function function) && {
    return std::move(*this).append(std::move(function), 0);
  }

  /// Appends a batcher, which merges the items in flight. It takes a range of elements, and gives a vector.
  template <class Element, class Result>
  [[nodiscard]] auto then(const Batcher<Element, Result>& batcher) && {
    return std::move(*this)
        .then([batcher](const Output& elements) { return batcher.submit(elements); })
        .append([](const Reply<Result>& reply) { return reply.get(); }, batcher.batch_size());
  }

  /// Appends a kernel with an item for each element of a kw::Buffer, which kw::slot::input stands for. It
  /// gives that buffer, or a new one for kw::slot::output, and leaves it on the device.
  template <auto kernel, class... Arguments>
  [[nodiscard]] auto then_launch(const Bridge& bridge, Arguments&&... arguments) && {
    using Slots = detail::SlotsOf<kernel, Arguments...>;
    static_assert(std::is_same_v<Output, Buffer<typename Slots::Input>>,
                  "the stage ahead of a kernel must give a kw::Buffer of the elements of kw::slot::input");
    return std::move(*this).template append_launch<typename Slots::Output>(
        bridge, Slots::open_call(std::forward<Arguments>(arguments)...));
  }

  /// The same for a kernel of a kw::Module, which gives a `kw::Buffer<Result>`.
  template <class Result, class... Arguments>
  [[nodiscard]] auto then_launch(const Bridge& bridge, const Kernel& kernel, Arguments&&... arguments) && {
    return std::move(*this).template append_launch<Result>(
        bridge, detail::open_call<typename Output::value_type, Result>(
                    kernel, std::forward<Arguments>(arguments)...));
  }

  /// Waits for room. Outcomes become ready in order, whether or not anyone takes them. Any thread may call
  /// it.
  std::future<Output> submit(Input input) const {
    const auto promise = std::make_shared<std::promise<Output>>();
    std::future<Output> future = promise->get_future();
    stages_.submit(std::make_shared<Input>(std::move(input)),
                   [promise](const Value& value, const std::exception_ptr& error) {
                     if (error) {
                       promise->set_exception(error);
                     } else if constexpr (std::is_void_v<Output>) {
                       promise->set_value();
                     } else {
                       promise->set_value(std::move(*static_cast<Output*>(value.get())));
                     }
                   });
    return future;
  }

  /// Later items, and those still waiting in `submit`, fail with kw::CancelledError. It does not wait.
  void close() const { stages_.close(); }
  /// Closes, and also cancels each item before its next stage.
  void cancel() const { stages_.cancel(); }

 private:
  template <class, class>
  friend class Pipeline;
  using Value = detail::UntypedPipeline::Value;

  explicit Pipeline(detail::UntypedPipeline stages, std::nullptr_t /*unambiguous*/)
      : stages_(std::move(stages)) {}

  template <class Function>
  auto append(Function function, std::size_t room) && {
    using Result = std::remove_cvref_t<std::invoke_result_t<Function&, Output>>;
    stages_.append(
        [shared = std::make_shared<Function>(std::move(function))](const Value& value) -> Value {
          Output& argument = *static_cast<Output*>(value.get());
          if constexpr (std::is_void_v<Result>) {
            std::invoke(*shared, std::move(argument));
            return nullptr;
          } else {
            return std::make_shared<Result>(std::invoke(*shared, std::move(argument)));
          }
        },
        room);
    return Pipeline<Input, Result>(std::move(stages_), nullptr);
  }

  template <class Result>
  auto append_launch(const Bridge& bridge, detail::OpenCall call) && {
    return std::move(*this).then([launch = detail::launch_stage(bridge, std::move(call))](Output buffer) {
      Buffer<Result> result(launch.is_in_place ? 0 : buffer.size());
      launch.run(buffer.untyped(), result.untyped());
      if constexpr (std::is_same_v<Output, Buffer<Result>>) {
        if (launch.is_in_place) return buffer;
      } else if (launch.is_in_place) {
        throw Error("a kernel without kw::slot::output works in place, so it gives the type that it takes");
      }
      return result;
    });
  }

  detail::UntypedPipeline stages_;
};

}  // namespace kw
