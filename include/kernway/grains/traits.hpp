// What a grain type declares about itself:
//
//   static constexpr std::string_view grain_name = "twin";   names it in the store and in metrics
//   using Messages = kw::Messages<Reading, Status>;          each has `on(message)` or `on(message, turn)`
//
// And, if it likes:
//
//   using Events = kw::Events<Alarm>;                        what it emits
//   using Key = kw::StringKey<32>;                           or std::int64_t; std::uint64_t by default
//   static constexpr std::size_t outbox_bytes = 1024;        room for what one turn sends; 512 by default
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include <kernway/grains/keys.hpp>

namespace kw {

template <class... Types>
struct Messages {};

template <class... Types>
struct Events {};

namespace detail {

inline constexpr std::size_t max_state_bytes = 16384;
inline constexpr std::size_t max_message_bytes = 8192;
inline constexpr std::size_t max_outbox_bytes = 16384;
inline constexpr std::size_t max_message_kinds = 64;

/// A reply or an event is never assigned, so a std::pair will do. A pointer, a span or a string_view would
/// outlive what it points to.
template <class T>
constexpr bool is_plain_result =
    std::is_trivially_copy_constructible_v<T> && std::is_trivially_destructible_v<T> &&
    !std::is_pointer_v<T> && !std::ranges::enable_borrowed_range<T>;

template <class T>
constexpr bool is_plain_data = is_plain_result<T> && std::is_trivially_copyable_v<T>;

template <class Grain>
struct KeyTrait {
  using Type = std::uint64_t;
};
template <class Grain>
  requires requires { typename Grain::Key; }
struct KeyTrait<Grain> {
  using Type = typename Grain::Key;
  static_assert(std::is_same_v<Type, std::uint64_t> || std::is_same_v<Type, std::int64_t> ||
                    is_string_key<Type>,
                "a grain's Key is std::uint64_t, std::int64_t or a kw::StringKey");
};

template <class Grain>
struct EventsTrait {
  using Type = Events<>;
};
template <class Grain>
  requires requires { typename Grain::Events; }
struct EventsTrait<Grain> {
  using Type = typename Grain::Events;
};

template <class Grain>
consteval std::size_t outbox_bytes_of() {
  if constexpr (requires { Grain::outbox_bytes; }) {
    static_assert(Grain::outbox_bytes <= max_outbox_bytes, "a grain's outbox_bytes is at most 16384");
    return Grain::outbox_bytes;
  } else {
    return 512;
  }
}

/// The place of T in the list, or else the list's length.
template <class T, template <class...> class List, class... Types>
consteval std::size_t position_in(List<Types...> /*list*/) {
  constexpr std::array matches{std::is_same_v<T, Types>..., true};
  std::size_t position = 0;
  while (!matches[position]) ++position;
  return position;
}

template <class T, class List>
inline constexpr bool is_listed = position_in<T>(List{}) < position_in<void>(List{});

template <class Grain, class Message>
consteval std::uint32_t message_kind() {
  static_assert(is_listed<Message, typename Grain::Messages>,
                "this message is not among the grain's Messages");
  return position_in<Message>(typename Grain::Messages{});
}

template <class Grain, class Event>
consteval std::uint32_t event_kind() {
  static_assert(is_listed<Event, typename EventsTrait<Grain>::Type>,
                "this event is not among the grain's Events");
  static_assert(is_plain_result<Event>, "an event is trivially copyable, and is no pointer or view");
  return position_in<Event>(typename EventsTrait<Grain>::Type{});
}

/// What a handler calls another grain type.
template <class Grain>
inline constexpr std::uint64_t grain_id = hash_of_text(std::string_view(Grain::grain_name));

}  // namespace detail

template <class Grain>
using KeyOf = typename detail::KeyTrait<Grain>::Type;

}  // namespace kw
