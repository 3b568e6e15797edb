// States and messages as successive releases of a program might have them.
#pragma once

#include <array>
#include <cstdint>
#include <tuple>

#include <kernway/grains/turn_kernel.hpp>

namespace stored {

struct Tally {
  std::uint32_t count;
  std::uint32_t sum;
};
struct SameTally {
  std::uint32_t count;
  std::uint32_t sum;
};
struct WideTally {
  std::uint64_t count;
  std::uint64_t sum;
};
struct Renamed {
  std::uint32_t count;
  std::uint32_t total;
};
struct Reordered {
  std::uint32_t sum;
  std::uint32_t count;
};
struct Longer {
  std::uint32_t count;
  std::uint32_t sum;
  std::array<std::uint8_t, 600> history;
};
struct Shorter {
  std::uint32_t count;
};

enum class Mode : std::int8_t { off = -1, on = 1 };
struct Rich {
  bool flag;
  Mode mode;
  kw::half small;
  std::array<Tally, 2> tallies;
  union {
    float real;
    std::int32_t whole;
  } either;
  double level;
};

struct Add {
  std::uint32_t amount;
};
struct WideAdd {
  std::uint64_t amount;
  std::uint64_t times;
};
struct Reset {};

template <class... Types>
inline constexpr std::tuple layouts_of{&kw::detail::show_layout<Types>...};
inline constexpr auto compiled =
    layouts_of<Tally, SameTally, WideTally, Renamed, Reordered, Longer, Shorter, Rich, Add, WideAdd, Reset>;

}  // namespace stored
