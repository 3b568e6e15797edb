#pragma once

#include <algorithm>
#include <compare>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string_view>

namespace kw {

namespace detail {
/// Throws kw::Error if the text is too long, or holds a zero byte.
void check_string_key(std::string_view text, std::size_t capacity);
}  // namespace detail

/// A grain's key of up to `Capacity` bytes of text. It can be part of a state or of a message. Keys are equal
/// when their bytes are.
template <std::size_t Capacity = 64>
class alignas(8) StringKey {
  static_assert(Capacity >= 1 && Capacity <= 256, "a kw::StringKey holds 1 to 256 bytes");

 public:
  constexpr StringKey() = default;

  // NOLINTBEGIN(*-explicit-*,*-avoid-c-arrays): text is a key as it stands.
  template <std::size_t Size>
    requires(Size <= Capacity + 1)
  constexpr StringKey(const char (&text)[Size]) {
    constexpr std::size_t most = std::min(Size, Capacity);
    for (std::size_t i = 0; i < most && text[i] != '\0'; ++i) bytes_[i] = text[i];
  }

  /// On the host alone. Throws kw::Error if the text does not fit.
  template <std::convertible_to<std::string_view> Text>
    requires(!std::is_array_v<Text> || sizeof(Text) > Capacity + 1)
  StringKey(const Text& text) {
    const std::string_view all = text;
    detail::check_string_key(all, Capacity);
    all.copy(bytes_, Capacity);
  }
  // NOLINTEND(*-explicit-*,*-avoid-c-arrays)

  [[nodiscard]] constexpr std::size_t size() const {
    std::size_t length = 0;
    while (length < stored_bytes && bytes_[length] != '\0') ++length;
    return length;
  }
  [[nodiscard]] constexpr char operator[](std::size_t index) const { return bytes_[index]; }
  [[nodiscard]] constexpr std::string_view view() const { return {bytes_, size()}; }

  friend constexpr std::strong_ordering operator<=>(const StringKey& one, const StringKey& other) {
    for (std::size_t i = 0; i < stored_bytes; ++i) {
      if (one[i] != other[i])
        return static_cast<unsigned char>(one[i]) <=> static_cast<unsigned char>(other[i]);
    }
    return std::strong_ordering::equal;
  }
  friend constexpr bool operator==(const StringKey& one, const StringKey& other) {
    return (one <=> other) == 0;
  }

  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                                      const StringKey& key) {
    return out << key.view();
  }

 private:
  /// Whole words, since the silo compares keys by those, and padding would hold anything.
  static constexpr std::size_t stored_bytes = (Capacity + 7) / 8 * 8;

  char bytes_[stored_bytes]{};  // NOLINT(*-avoid-c-arrays)
};

namespace detail {

template <class T>
inline constexpr bool is_string_key = false;
template <std::size_t Capacity>
inline constexpr bool is_string_key<StringKey<Capacity>> = true;

constexpr std::uint64_t mix_bits(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31U);
}

/// FNV-1a.
template <class Text>
constexpr std::uint64_t hash_of_text(const Text& text) {
  std::uint64_t hash = 0xcbf29ce484222325U;
  for (std::size_t i = 0, size = text.size(); i < size; ++i)
    hash = (hash ^ static_cast<unsigned char>(text[i])) * 0x100000001b3U;
  return hash;
}

}  // namespace detail

/// The key, from 0 up to `count`, to which Turn::route sends. It is the same on every device and in every
/// release.
template <class Subject>
  requires std::integral<Subject> || detail::is_string_key<Subject>
constexpr std::uint64_t routed_key(const Subject& subject, std::uint32_t count) {
  if constexpr (std::integral<Subject>) {
    return detail::mix_bits(static_cast<std::uint64_t>(subject)) % count;
  } else {
    return detail::mix_bits(detail::hash_of_text(subject)) % count;
  }
}

}  // namespace kw

template <std::size_t Capacity>
struct std::hash<kw::StringKey<Capacity>> {
  std::size_t operator()(const kw::StringKey<Capacity>& key) const noexcept {
    return std::hash<std::string_view>()(key.view());
  }
};
