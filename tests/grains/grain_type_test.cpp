#include <fstream>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <kernway/kernway.hpp>

#include "grains/grain_type.hpp"
#include "support.hpp"

namespace silo_tests::types {
namespace {

TEST(GrainTypes, AreFoundAndDescribedWhileTheProgramRuns) {
  const TemporaryFolder folder;
  std::ofstream(folder.path() / "meter.hpp") << R"(
    #include <kernway/grain.hpp>
    struct Alarm { float level; };
    namespace plant {
    struct Meter {
      static constexpr std::string_view grain_name = "z\u00e4hler, <1>";
      using Messages = kw::Messages<std::int32_t, double>;
      using Events = kw::Events<Alarm>;
      std::int64_t sum = 0;
      std::int64_t on(std::int32_t more) { return sum += more; }
      void on(double) {}
    };
    })";
  std::ofstream(folder.path() / "all.hpp") << R"(
    #include "meter.hpp"
    template <class T> struct Last {
      static constexpr std::string_view grain_name = "last";
      using Messages = kw::Messages<T>;
      T value{};
      void on(T given) { value = given; }
    };)";
  const auto types = kw::detail::grain_types_in(kw::Module::from_image(kw::detail::compile_grains(
      folder.path() / "all.hpp", {.instances = {"Last<float>"}, .packaged_compiler = KW_DETAIL_COMPILER})));

  ASSERT_EQ(types.size(), 2U);
  EXPECT_EQ(types[0].schema.name, "last");
  const kw::detail::GrainType& meter = types[1];
  EXPECT_EQ(meter.schema.name, "z\u00e4hler, <1>");
  EXPECT_EQ(meter.schema.state.name, "plant::Meter");
  ASSERT_EQ(meter.replies.size(), 2U);
  EXPECT_EQ(meter.replies[0].value_or(kw::ir::Layout{}).size, 8U);
  EXPECT_FALSE(meter.replies[1]);
  EXPECT_THAT(meter.events, testing::ElementsAre(testing::Field(&kw::ir::Layout::name, "Alarm")));

  const kw::Silo silo;
  const kw::detail::UntypedGrains meters(silo, meter.schema.name, meter.kernel, {});
  const auto answer =
      meters.ask(0, kw::detail::bytes_in(std::uint64_t{7}), kw::detail::bytes_in(std::int32_t{-5}), {});
  EXPECT_EQ(kw::detail::value_from<std::int64_t>(answer.bytes()), -5);
}

}  // namespace
}  // namespace silo_tests::types
