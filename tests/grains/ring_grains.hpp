#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <string_view>

#include <kernway/grain.hpp>

namespace ring_tests {

/// Changes the checksum and one cell, which may not exist.
struct Stir {
  std::int32_t cell = 0;
  std::uint32_t value = 0;
};
/// Longer than what the loop reads along with a header, and no multiple of a word.
struct Fill {
  std::array<std::uint8_t, 99> bytes{};
};
struct Look {};
/// Has a Stir sent, emitted, or set as a timer.
struct Pass {
  enum class Way : std::uint8_t { send, emit, timer };

  Way way = Way::send;
  kw::StringKey<16> to;
  Stir stir;
};
struct When {};
struct Stamps {
  kw::Stamp sent;
  kw::Stamp turn;
};

struct Dial {
  static constexpr std::string_view grain_name = "dial";
  using Key = kw::StringKey<16>;
  using Messages = kw::Messages<Stir, Fill, Look, Pass, When>;
  using Events = kw::Events<Stir>;

  std::uint32_t count = 0;
  std::uint32_t checksum = 7;
  std::array<std::uint32_t, 9> cells{};

  std::uint32_t on(const Stir& stir) {
    ++count;
    checksum = checksum * 31 + stir.value;
    cells[stir.cell] += stir.value;
    return checksum;
  }
  void on(const Fill& fill) {
    ++count;
    for (const std::uint8_t byte : fill.bytes) checksum = checksum * 31 + byte;
  }
  [[nodiscard]] Dial on(const Look& /*look*/) const { return *this; }
  std::uint32_t on(const Pass& pass, kw::Turn<Dial>& turn) const {
    if (pass.way == Pass::Way::send) turn.send<Dial>(pass.to, pass.stir);
    if (pass.way == Pass::Way::emit) turn.emit(pass.stir);
    if (pass.way == Pass::Way::timer) turn.set_timer(std::chrono::seconds(0), pass.stir);
    return count;
  }
  static Stamps on(const When& /*when*/, kw::Turn<Dial>& turn) { return {turn.sent(), turn.stamp()}; }

  friend bool operator==(const Dial&, const Dial&) = default;
};

}  // namespace ring_tests
