// How the algorithms' templates hand buffers and values to the library. Not for direct use.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include <kernway/kernel/extremes.hpp>
#include <kernway/runtime/argument.hpp>
#include <kernway/runtime/buffer.hpp>

namespace kw::detail {

/// An enum counts as its underlying type.
struct ElementType {
  using Kind = TypeSummary::Kind;

  Kind kind = Kind::untyped;
  std::size_t size = 1;
  std::size_t alignment = 1;

  friend bool operator==(const ElementType&, const ElementType&) = default;
};

template <class T>
constexpr ElementType element_type_of() {
  static_assert(PlainValue<T> || std::is_array_v<T>,
                "only numbers, enums and trivially copyable structs can go to a device");
  static_assert(!Scalar<T> || sizeof(T) <= sizeof(double), "devices have no numbers of more than 64 bits");
  return {summary_of<T>().kind, sizeof(T), alignof(T)};
}

struct Column {
  UntypedBuffer bytes;
  ElementType type;

  template <class T>
  static Column of(const Buffer<T>& buffer) {
    return {buffer.bytes_, element_type_of<T>()};
  }

  template <class T>
  [[nodiscard]] Buffer<T> as() const {
    Buffer<T> buffer;
    buffer.bytes_ = bytes;
    return buffer;
  }

  [[nodiscard]] std::size_t size() const { return bytes.size_bytes() / type.size; }
  [[nodiscard]] Column view(std::size_t first, std::size_t count) const {
    return {bytes.view(first * type.size, count * type.size), type};
  }
};

template <class T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(std::addressof(value)), sizeof(T)};
}

/// One element.
struct Value {
  ElementType type;
  std::string bytes;

  template <class T>
  static Value of(const T& value) {
    return {element_type_of<T>(), bytes_of(value)};
  }

  template <class T>
  [[nodiscard]] T as() const {
    std::array<char, sizeof(T)> copy{};
    bytes.copy(copy.data(), sizeof(T));
    return std::bit_cast<T>(copy);
  }
};

template <class T>
inline constexpr bool is_typed_buffer = false;
template <class T>
inline constexpr bool is_typed_buffer<Buffer<T>> = true;

/// A kw::Buffer that is not const. It may be a temporary, as a view is.
template <class Given>
concept WritableBuffer = is_typed_buffer<std::remove_reference_t<Given>>;

template <class Given>
using ElementOf = typename std::remove_cvref_t<Given>::value_type;

}  // namespace kw::detail
