#pragma once

#include <array>
#include <bit>
#include <chrono>
#include <cstddef>
#include <cstring>
#include <memory>
#include <new>
#include <span>
#include <type_traits>
#include <utility>

namespace kw {

namespace detail {

class Promise;

template <class T>
T value_from(std::span<const std::byte> bytes) {
  alignas(T) std::array<std::byte, sizeof(T)> copy;
  std::memcpy(copy.data(), bytes.data(), copy.size());
  if constexpr (std::is_trivially_copyable_v<T>) {
    return std::bit_cast<T>(copy);
  } else {
    return *std::launder(reinterpret_cast<const T*>(copy.data()));
  }
}

/// kw::Answer for a reply whose type is known only at run time.
class UntypedAnswer {
 public:
  explicit UntypedAnswer(std::shared_ptr<Promise> promise) : promise_(std::move(promise)) {}
  /// Moving copies, so that no handle is ever empty.
  UntypedAnswer(const UntypedAnswer&) = default;
  UntypedAnswer& operator=(const UntypedAnswer&) = default;

  /// Whether the message has its outcome.
  [[nodiscard]] bool ready() const;
  /// Returns ready(), as soon as that is true or the time is over.
  [[nodiscard]] bool wait_for(std::chrono::duration<double> timeout) const;
  /// Waits, and throws the message's error if it has one. The reply may be followed by padding.
  [[nodiscard]] std::span<const std::byte> bytes() const;

 private:
  std::shared_ptr<Promise> promise_;
};

}  // namespace detail

/// The future of an `ask`. Any thread may use it, also after its silo is gone. Dropping it does not cancel
/// the message.
template <class Reply>
class Answer : private detail::UntypedAnswer {
 public:
  explicit Answer(const detail::UntypedAnswer& answer) : UntypedAnswer(answer) {}

  /// Waits for what the handler returned. Throws the message's error, such as a kw::KernelError.
  Reply get() const {  // NOLINT(*-nodiscard): waiting is a use.
    [[maybe_unused]] const std::span<const std::byte> reply = bytes();
    if constexpr (!std::is_void_v<Reply>) return detail::value_from<Reply>(reply);
  }

  using UntypedAnswer::ready;
  using UntypedAnswer::wait_for;
};

}  // namespace kw
