#include <random>
#include <set>

#include <gtest/gtest.h>

#include "providers/printed/grid.hpp"

namespace kw::providers::printed {
namespace {

std::uint64_t volume(const Size3& size) { return size[0] * size[1] * size[2]; }

bool fits(const Size3& size, const Room& room) {
  return volume(size) != 0 && volume(size) <= room.total &&
         std::ranges::equal(size, room.sizes, std::less_equal{});
}

TEST(Grid, PiecesHoldEachGroupOnce) {
  std::mt19937 random(1);
  const auto up_to = [&](std::uint64_t most) { return 1 + random() % most; };
  for (int trial = 0; trial < 200; ++trial) {
    const Size3 count{up_to(9), up_to(9), up_to(5)};
    const Room room{up_to(60), {up_to(9), up_to(9), up_to(5)}};
    std::vector<int> starts(volume(count));
    for_each_piece(launch_of({.items = count}, {1, 1, 1}), room, [&](const auto& launch, const Size3& piece) {
      ASSERT_TRUE(fits(piece, room));
      for (std::uint64_t i = 0; i < volume(piece); ++i) {
        const std::uint64_t x = launch.first_group[0] + i % piece[0];
        const std::uint64_t y = launch.first_group[1] + i / piece[0] % piece[1];
        const std::uint64_t z = launch.first_group[2] + i / piece[0] / piece[1];
        ++starts.at(x + count[0] * (y + count[1] * z));
      }
    });
    ASSERT_EQ(starts, std::vector(starts.size(), 1));
  }
}

TEST(Grid, ChosenGroupsAreFewAndFitAndWasteLittle) {
  const Room card{1024, {1024, 1024, 64}};
  const Room small{13, {4, 100, 1}};
  constexpr std::array<std::uint64_t, 4> sides{1, 3, 70, 100000};
  std::set<Size3> chosen;
  for (std::size_t i = 0; i < 64; ++i) {
    const Dispatch dispatch{.items = {sides.at(i % 4), sides.at(i / 4 % 4), sides.at(i / 16)}};
    EXPECT_TRUE(fits(group_size_of(dispatch, small), small));
    const Size3 group = group_size_of(dispatch, card);
    EXPECT_TRUE(fits(group, card));
    chosen.insert(group);
    EXPECT_LE(volume(launch_of(dispatch, group).group_count) * volume(group),
              5 * volume(dispatch.items) + 2048)
        << i;
  }
  EXPECT_LE(chosen.size(), 6U);
}

}  // namespace
}  // namespace kw::providers::printed
