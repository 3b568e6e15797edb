#pragma once

#include <array>
#include <string>
#include <string_view>

namespace kw {

/// XXH3's 128 bits, in the same byte order on every machine. It tells contents apart, but is no signature.
struct Digest {
  std::array<char, 16> bytes{};

  [[nodiscard]] std::string_view view() const { return {bytes.data(), bytes.size()}; }
  [[nodiscard]] std::string hex() const;
  friend bool operator==(const Digest&, const Digest&) = default;
};

Digest digest_of(std::string_view bytes);

}  // namespace kw
