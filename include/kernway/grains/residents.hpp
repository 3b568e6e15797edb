#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include <kernway/grains/grains.hpp>
#include <kernway/grains/resident.hpp>

namespace kw {

struct ResidentOptions {
  /// These four are as in kw::GrainOptions. The MiB include the buffers.
  std::optional<std::chrono::nanoseconds> idle_timeout = GrainOptions().idle_timeout;
  std::optional<std::int64_t> max_active{};
  std::optional<std::int64_t> max_active_mb{};
  std::vector<Migration> migrations{};
  /// The most grains of this type that take turns at once.
  std::int64_t max_threads = 8;
};

namespace detail {

/// One turn, in bytes.
struct ResidentCall {
  std::span<std::byte> state;
  Bytes key;
  std::uint32_t kind;
  Bytes message;
  Stamp stamp;
  Stamp sent;
  Outbox& outbox;
  std::vector<std::byte>& reply;
  Workspace& workspace;
};

struct ResidentType {
  std::string_view name;
  /// Of show_layout, for the type's Outline.
  Kernel outline;
  std::vector<std::byte> first_state;
  void (*take_turn)(const ResidentCall&);
};

UntypedGrains add_residents(const Silo& silo, ResidentType type, const ResidentOptions& options);

template <class Grain, class List = typename Grain::Messages>
struct ResidentHandlers;

template <class Grain, class... Kinds>
struct ResidentHandlers<Grain, Messages<Kinds...>> {
  static_assert(std::derived_from<Grain, Resident>, "a resident grain derives from kw::Resident");
  static_assert(
      is_plain_data<Grain> && std::is_default_constructible_v<Grain> && sizeof(Grain) <= max_state_bytes,
      "a resident grain is trivially copyable, has a default value, and has at most 16384 bytes; its "
      "buffers are members of type kw::ResidentBuffer<T>");
  static_assert(sizeof...(Kinds) >= 1 && sizeof...(Kinds) <= max_message_kinds,
                "a grain has 1 to 64 Messages");
  static_assert(((is_plain_data<Kinds> && sizeof(Kinds) <= max_message_bytes) && ...),
                "a message is trivially copyable, is no pointer or view, and has at most 8192 bytes");

  template <class Message>
  static auto call_handler(Grain& grain, const Message& message, ResidentTurn<Grain>& turn) {
    if constexpr (TakesTurn<Grain, Message, ResidentTurn<Grain>>) {
      return grain.on(message, turn);
    } else {
      static_assert(
          requires { grain.on(message); },
          "each of a resident grain's Messages needs a public method on(const Message&) or on(const "
          "Message&, "
          "kw::ResidentTurn<Grain>&)");
      return grain.on(message);
    }
  }

  template <class Message>
  using Of = decltype(call_handler(std::declval<Grain&>(), std::declval<const Message&>(),
                                   std::declval<ResidentTurn<Grain>&>()));

  template <class Message>
  static void handle(const ResidentCall& call) {
    auto grain = value_from<Grain>(call.state);
    const auto key = value_from<KeyOf<Grain>>(call.key);
    const auto message = value_from<Message>(call.message);
    ResidentTurn<Grain> turn({key, call.stamp, call.sent, call.outbox}, call.workspace);
    if constexpr (std::is_void_v<Of<Message>>) {
      call_handler(grain, message, turn);
    } else {
      static_assert(is_plain_result<Of<Message>>, "a reply is trivially copyable, and is no pointer or view");
      const auto reply = call_handler(grain, message, turn);
      call.reply.assign(bytes_in(reply).begin(), bytes_in(reply).end());
    }
    std::memcpy(call.state.data(), &grain, sizeof(Grain));
  }

  static ResidentType type() {
    const Grain first{};
    return {Grain::grain_name,
            embedded_kernel<show_layout<Outline<Grain>>>(),
            {bytes_in(first).begin(), bytes_in(first).end()},
            [](const ResidentCall& call) { std::array{&handle<Kinds>...}[call.kind](call); }};
  }
};

}  // namespace detail

/// All resident grains of one type in a silo. A shared handle that any thread may use. The file that defines
/// the type must be listed in kernway_add_kernels.
template <class Grain>
class Residents : public detail::GrainCalls<Grain, detail::ResidentHandlers<Grain>> {
 public:
  /// Adds the type to the silo. Throws kw::Error if the silo has one of that name, or kw::LayoutError.
  explicit Residents(const Silo& silo, const ResidentOptions& options = {})
      : Residents::GrainCalls(detail::add_residents(silo, detail::ResidentHandlers<Grain>::type(), options)) {
  }
};

}  // namespace kw
