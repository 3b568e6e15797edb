// Calls a grain type's handlers. Not for direct use.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <tuple>
#include <type_traits>

#include <kernway/grains/records.hpp>
#include <kernway/grains/traits.hpp>
#include <kernway/grains/turn.hpp>
#include <kernway/kernel/attempt.hpp>

namespace kw::detail {

template <class Grain, class... Arguments>
using HandlerResult = decltype(std::declval<Grain&>().on(std::declval<Arguments>()...));

template <class Grain, class Result, class... Parameters>
concept HasHandler = requires { static_cast<Result (Grain::*)(Parameters...)>(&Grain::on); } || requires {
  static_cast<Result (Grain::*)(Parameters...) const>(&Grain::on);
} || requires { static_cast<Result (*)(Parameters...)>(&Grain::on); };

/// A handler takes the message as it is, with no conversion.
template <class Grain, class Message, class... Rest>
concept HandlesExactly =
    HasHandler<Grain, HandlerResult<Grain, const Message&, Rest...>, const Message&, Rest...> ||
    HasHandler<Grain, HandlerResult<Grain, const Message&, Rest...>, Message, Rest...>;

/// A double must reach `on(double)`, though `on(int, turn)` would accept it.
template <class Grain, class Message, class Context = Turn<Grain>>
concept TakesTurn = requires { typename HandlerResult<Grain, const Message&, Context&>; } &&
                    (HandlesExactly<Grain, Message, Context&> ||
                     HandlesExactly<Grain, Message, const Context&> || !HandlesExactly<Grain, Message>);

template <class Grain, class Message>
auto call_handler(Grain& grain, const Message& message, Turn<Grain>& turn) {
  if constexpr (TakesTurn<Grain, Message>) {
    return grain.on(message, turn);
  } else {
    static_assert(
        requires { grain.on(message); },
        "each of a grain's Messages needs a public method on(const Message&) or on(const Message&, "
        "kw::Turn<Grain>&)");
    return grain.on(message);
  }
}

template <class Grain, class Message>
using ReplyOf = decltype(call_handler(std::declval<Grain&>(), std::declval<const Message&>(),
                                      std::declval<Turn<Grain>&>()));

template <class Reply>
consteval std::size_t reply_words() {
  if constexpr (std::is_void_v<Reply>) {
    return 0;
  } else {
    static_assert(is_plain_result<Reply> && sizeof(Reply) <= max_message_bytes,
                  "a reply is trivially copyable, is no pointer or view, and has at most 8192 bytes");
    return 1 + words_for(sizeof(Reply));
  }
}

template <class Grain, class List = typename Grain::Messages>
struct Handlers;

template <class Grain, class... Kinds>
struct Handlers<Grain, Messages<Kinds...>> {
  static_assert(
      is_plain_data<Grain>,
      "a grain is trivially copyable, so it has no virtual method, and no member such as a std::vector, "
      "std::string or std::pair; use a std::array, a kw::StringKey or a struct");
  static_assert(std::is_default_constructible_v<Grain>,
                "a grain has a default constructor, for its first state");
  static_assert(sizeof(Grain) <= max_state_bytes,
                "a grain has at most 16384 bytes; a resident grain can own larger buffers");
  static_assert(sizeof...(Kinds) >= 1 && sizeof...(Kinds) <= max_message_kinds,
                "a grain has 1 to 64 Messages");
  static_assert(((is_plain_data<Kinds> && sizeof(Kinds) <= max_message_bytes) && ...),
                "a message is trivially copyable, is no pointer or view, and has at most 8192 bytes");

  static constexpr std::size_t message_words = std::max({words_for(sizeof(Kinds))...});
  static constexpr std::size_t outbox_words =
      (TakesTurn<Grain, Kinds> || ...) ? words_for(outbox_bytes_of<Grain>()) : 0;
  /// The most that one turn's actions take.
  static constexpr std::size_t action_words = std::max(
      outbox_words + std::max({reply_words<ReplyOf<Grain, Kinds>>()...}), 1 + words_for(sizeof(Caught)));

  struct Envelope {
    EnvelopeHeader header;
    std::array<Word, message_words> message;
  };
  using Actions = std::array<Word, action_words>;

  /// Changes `kept` only if the turn succeeds. Returns how many words of actions it wrote.
  static std::uint32_t take_turn(Grain& kept, const KeyOf<Grain>& key, const Envelope& envelope, Stamp stamp,
                                 bool is_crowded, Actions& actions) {
    // A handler sees only copies, so no stray pointer of its own reaches another grain or message.
    Grain state = kept;
    LargeMessage message;
    Outbox outbox{actions.data(), outbox_words};
    Turn<Grain> turn(key, stamp, {envelope.header.sent}, outbox);
    const Call call{state, envelope, message, turn, outbox};
    const std::uint32_t kind = envelope.header.kind;
    const Caught caught = attempt([&] { dispatch<0, sizeof...(Kinds)>(kind, call); });
    Outbox failure{actions.data(), action_words};
    if (caught.site != 0) {
      failure.add(Action::fail_check, 0, caught);
    } else if (outbox.has_overflowed) {
      failure.add(Action::fail_outbox, 0);
    } else if (outbox.adds_load && is_crowded) {
      failure.add(Action::fail_crowded, 0);
    } else {
      kept = state;
      return outbox.used;
    }
    return failure.used;
  }

 private:
  /// Messages past this size share one copy, since a local for each kind would exceed what a kernel may have.
  /// So do those that have no default constructor.
  static constexpr std::size_t max_small_bytes = 256;
  struct alignas(std::max({alignof(Word), alignof(Kinds)...})) LargeMessage {
    std::array<Word, message_words> words;
  };

  struct Call {
    Grain& state;
    const Envelope& envelope;
    LargeMessage& large;
    Turn<Grain>& turn;
    Outbox& outbox;
  };

  template <std::size_t First, std::size_t End>
  static void dispatch(std::uint32_t kind, const Call& call) {
    constexpr std::size_t middle = (First + End) / 2;
    if constexpr (middle == First) {
      open<std::tuple_element_t<First, std::tuple<Kinds...>>>(call);
    } else if (kind < middle) {
      dispatch<First, middle>(kind, call);
    } else {
      dispatch<middle, End>(kind, call);
    }
  }

  template <class Message>
  static void open(const Call& call) {
    const Word* sent = call.envelope.message.data();
    if constexpr (sizeof(Message) > max_small_bytes || !std::is_default_constructible_v<Message>) {
      std::memcpy(call.large.words.data(), sent, words_for(sizeof(Message)) * sizeof(Word));
      handle(*std::launder(reinterpret_cast<const Message*>(&call.large)), call);
    } else {
      Message message;
      if constexpr (!std::is_empty_v<Message>)
        std::memcpy(static_cast<void*>(&message), sent, sizeof(Message));
      handle(message, call);
    }
  }

  template <class Message>
  static void handle(const Message& message, const Call& call) {
    if constexpr (std::is_void_v<ReplyOf<Grain, Message>>) {
      call_handler(call.state, message, call.turn);
    } else {
      const auto reply = call_handler(call.state, message, call.turn);
      call.outbox.capacity = action_words;
      if (call.envelope.header.wants_reply != 0) call.outbox.add(Action::reply, 0, reply);
    }
  }
};

}  // namespace kw::detail
