// A grain type before and after a change of its message. It also brings in the other types that the tests
// use.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "../grains/bank.hpp"
#include "../grains/grains.hpp"

namespace relays {

struct Start {
  std::uint64_t target = 0;
  std::uint32_t value = 0;
};
struct OldPass {
  std::uint32_t value = 0;
};
/// So large that a journal's chunk of them no longer fits a batch.
struct Pass {
  std::array<std::uint64_t, 255> filling{};
  std::uint64_t value = 0;
};

struct OldRelay {
  static constexpr std::string_view grain_name = "relay";
  using Messages = kw::Messages<Start, OldPass>;

  std::uint64_t checksum = 0;

  static void on(const Start& start, kw::Turn<OldRelay>& turn) {
    turn.send<OldRelay>(start.target, OldPass{start.value});
  }
  void on(const OldPass& pass) { checksum = checksum * 31 + pass.value; }
};

struct Relay {
  static constexpr std::string_view grain_name = "relay";
  using Messages = kw::Messages<Pass>;

  std::uint64_t checksum = 0;

  void on(const Pass& pass) { checksum = checksum * 31 + pass.value; }
};

}  // namespace relays
