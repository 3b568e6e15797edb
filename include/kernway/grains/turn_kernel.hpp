// The kernel that runs a batch of messages. kernway_add_kernels compiles it for each grain type that a
// program uses. Not for direct use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include <kernway/grains/handlers.hpp>
#include <kernway/kernel.hpp>

namespace kw::detail {

template <class List>
struct EachOf {};
template <class First, class... Rest>
struct EachOf<Messages<First, Rest...>> {
  First first;
  EachOf<Messages<Rest...>> rest;
};

struct NoReply {};

template <class Grain, class... Kinds>
auto list_replies(Messages<Kinds...>)
    -> Messages<std::conditional_t<std::is_void_v<ReplyOf<Grain, Kinds>>, NoReply, ReplyOf<Grain, Kinds>>...>;
template <class... Kinds>
auto list_events(Events<Kinds...>) -> Messages<Kinds...>;

/// A layout holds no values, so text travels in the name of this type, with a number for each byte.
template <int... Bytes>
struct Spelling {};
template <class Grain, std::size_t... Places>
auto spell_name(std::index_sequence<Places...>)
    -> EachOf<Messages<Spelling<static_cast<unsigned char>(std::string_view(Grain::grain_name)[Places])...>>>;

/// Never made. The silo learns about a grain type from the layouts of the kernel's parameters.
template <class Grain>
struct Catalog {
  EachOf<typename Grain::Messages> messages;
  typename Handlers<Grain>::Actions actions;
  EachOf<decltype(detail::list_replies<Grain>(typename Grain::Messages{}))> replies;
  EachOf<decltype(detail::list_events(typename EventsTrait<Grain>::Type{}))> events;
  decltype(spell_name<Grain>(std::make_index_sequence<std::string_view(Grain::grain_name).size()>{})) name;
};

/// One item for each grain that has messages.
template <class Grain>
KW_KERNEL void take_turns(BatchHeader batch, std::span<const Slice> slices,
                          std::span<const KeyOf<Grain>> keys,
                          std::span<const typename Handlers<Grain>::Envelope> envelopes,
                          std::span<Grain> states, std::span<const Grain> in_transit,
                          std::span<std::uint32_t> words_written, std::span<Word> outbox,
                          [[maybe_unused]] std::span<const Catalog<Grain>> messages, std::span<Grain> copies,
                          std::span<std::uint8_t> has_copied) {
  const std::size_t item = global_id();
  const Slice slice = slices[item];
  Grain& state = states[slice.slot];
  if (batch.makes_copies) {
    copies[item] = state;
    has_copied[item] = 1;
  }
  if (!batch.takes_turns) return;
  if (slice.origin == Slice::is_new) {
    state = Grain();
  } else if (slice.origin != Slice::is_active) {
    state = in_transit[slice.origin];
  }
  const KeyOf<Grain> key = keys[item];
  Stamp stamp{batch.stamp};
  typename Handlers<Grain>::Actions actions;
  for (std::uint32_t at = slice.first_envelope; at != no_envelope; at = envelopes[at].header.next) {
    ++stamp.bits;
    const std::uint32_t words =
        Handlers<Grain>::take_turn(state, key, envelopes[at], stamp, batch.is_crowded, actions);
    if (words == 0) continue;
    const std::size_t first = atomic_add(words_written[0], words + std::uint32_t{turn_header_words});
    outbox[first] = at | Word{words} << 32U;
    outbox[first + 1] = stamp.bits;
    for (std::uint32_t i = 0; i < words; ++i) outbox[first + turn_header_words + i] = actions[i];
  }
}

/// Never made. What the silo must know of a grain type that has no kernel for its turns.
template <class Grain>
struct Outline {
  KeyOf<Grain> key;
  Grain state;
  EachOf<typename Grain::Messages> messages;
};

/// Never launched. Its parameter tells the silo how a type is laid out.
template <class T>
KW_KERNEL void show_layout(std::span<const T> /*values*/) {}

}  // namespace kw::detail
