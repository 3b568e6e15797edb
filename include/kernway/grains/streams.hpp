#pragma once

#include <cstddef>
#include <string_view>
#include <type_traits>
#include <utility>

#include <kernway/bridge/batcher.hpp>
#include <kernway/grains/grains.hpp>
#include <kernway/grains/stream.hpp>

namespace kw {

namespace detail {

/// `outline` is of show_layout, for the type's Outline.
UntypedGrains add_streams(const Silo& silo, std::string_view name, const Kernel& outline,
                          const UntypedBatcher& batcher);

template <class Grain>
struct StreamReplies {
  template <class Message>
  using Of = typename Grain::Output;
};

}  // namespace detail

/// All streams of one type in a silo. Each item is one request to the batcher, and its result goes to the
/// subscribers and to whoever asked. A shared handle that any thread may use. The file that defines the type
/// must be listed in kernway_add_kernels.
template <class Grain>
class Streams : public detail::GrainCalls<Grain, detail::StreamReplies<Grain>> {
 public:
  using Input = typename Grain::Input;
  using Output = typename Grain::Output;

  static_assert(std::is_empty_v<Grain>, "a stream grain has no state; send its results to a grain that has");
  static_assert(detail::is_plain_data<Input> && sizeof(Input) <= detail::max_message_bytes,
                "a stream's item is trivially copyable, and has at most 8192 bytes");

  /// Adds the type to the silo. Others may use the batcher too. Throws kw::Error if the silo has a type of
  /// that name, or kw::LayoutError.
  Streams(const Silo& silo, const Batcher<Input, Output>& batcher)
      : Streams::GrainCalls(detail::add_streams(
            silo, Grain::grain_name, detail::embedded_kernel<detail::show_layout<detail::Outline<Grain>>>(),
            batcher.untyped())) {}

  /// Calls `subscriber(key, result)` or `subscriber(key, result, stamp)` for each later result.
  template <class Subscriber>
  void subscribe(Subscriber subscriber) const {
    Streams::GrainCalls::template subscribe<Output>(std::move(subscriber));
  }

  /// The silo keeps no list of streams.
  void broadcast(const Input& item, const SequenceNumber& number = {}) const = delete;
};

}  // namespace kw
