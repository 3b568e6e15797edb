#include <array>
#include <vector>

#include <gtest/gtest.h>
#include <kernway/cuda.hpp>
#include <kernway/runtime/device.hpp>

#include "shapes.cuh"

namespace {

using Floats = std::vector<float>;

template <class Action>
std::string error_of(Action action) {
  try {
    action();
  } catch (const kw::Error& error) {
    return error.what();
  }
  return "no error";
}

constexpr kw::LaunchShape four{.items = 4, .group = 4};

TEST(CuFiles, LaunchNamesAKernelByItsPrototype) {
  const kw::Device device("cpu");
  kw::Buffer x{Floats{1, 2, 3}};
  kw::Buffer y{Floats{10, 20, 30}};
  device.launch<saxpy>(four, 3, 2.0f, x, y);
  EXPECT_EQ(y.read(), (Floats{12, 24, 36}));

  // No launch in the .cu file makes this instance.
  device.launch<scale<float, 5>>(3, x);
  EXPECT_EQ(x.read(), (Floats{5, 10, 15}));

  kw::Buffer points{std::array{float4{9, 1, 2, 3}}};
  device.launch<clamp>(1, Range{0, 4}, Side::high, points);
  EXPECT_EQ(points.read()[0].x, 4);
}

TEST(CuFiles, PointersMayBeNullOrVoid) {
  const kw::Device device("cpu");
  kw::Buffer values{Floats{1, 2}};
  device.launch<add_bias>(2, values, nullptr);
  device.launch<add_bias>(2, values, kw::Buffer{Floats{0.5, 0.25}});
  EXPECT_EQ(values.read(), (Floats{1101.5, 1102.25}));

  const kw::Buffer from{std::array{3, -4}};
  kw::Buffer<int> to(2);
  device.launch<double_words>(2, from, to);
  EXPECT_EQ(to.read(), (std::vector{6, -8}));
}

TEST(CuFiles, VariablesLastAndAreSharedByTheKernelsOfAFile) {
  const kw::Device device("cpu");
  const kw::Module module = kw::Module::embedded("program.cu");
  EXPECT_EQ(module.variable<float>("weights").read(), (Floats{1, 2, 3, 0}));
  module.variable<Range>("limits").write(std::array{Range{1, 25}});

  kw::Buffer values(4, 10.0f);
  device.launch<weigh>(four, values);
  EXPECT_EQ(values.read(), (Floats{10, 20, 25, 1}));

  kw::Buffer<int> last(1);
  device.launch<counting::tally>(1, last);
  device.launch(module.kernel("counting::tally"), 1, last);
  EXPECT_EQ(last.read()[0], 101);
  EXPECT_EQ(module.variable<unsigned>("calls").read()[0], 16U);
  EXPECT_EQ(module.variable<int>("table").read(), (std::vector{0, 0, 0, 0, 0, 10}));
}

TEST(CuFiles, AStructOfPointersComesInParts) {
  kw::Buffer from{Floats{1, 2, 3, 4, 5, 6}};
  kw::Buffer<float> to(6);
  const kw::Kernel transpose = kw::Module::embedded("cu_files/program.cu").kernel("transpose");
  kw::Device("cpu").launch(transpose, {3, 2}, 3, from, 2, to);
  EXPECT_EQ(to.read(), (Floats{1, 4, 2, 5, 3, 6}));
}

TEST(CuFiles, WrongNamesAndTypesAreErrors) {
  const kw::Module module = kw::Module::embedded("program.cu");
  const auto expect_error = [](const char* part, auto action) {
    const std::string message = error_of(action);
    EXPECT_NE(message.find(part), std::string::npos) << message;
  };
  expect_error("no .cu file 'gram.cu'", [] { kw::Module::embedded("gram.cu"); });
  expect_error("use no variable 'weight'", [&] { return module.variable<float>("weight"); });
  expect_error("'weights' holds float", [&] { return module.variable<int>("weights"); });
  expect_error("it has 1 parameters (values), but got 0",
               [&] { kw::Device("cpu").launch(module.kernel("weigh"), 1); });
}

TEST(CuFiles, ARefusedKernelLeavesTheOthersOfAModule) {
  const kw::Module module(TEST_FOLDER "/refused.cu");
  kw::Buffer<float> data(2);
  kw::Device("cpu").launch(module.kernel("sound"), 2, data);
  EXPECT_EQ(data.read(), (Floats{1, 1}));
  EXPECT_NE(error_of([&] { return module.kernel("samples"); }).find("refused.cu:7:12: error: textures"),
            std::string::npos);
}

}  // namespace
