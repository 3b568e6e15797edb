#include <cstdlib>

#include <kernway/kernway.hpp>

#include "../algorithms/matmul_support.hpp"

namespace opencl_test {
namespace {

TEST(ClBlast, RunsOnACpuOnlyOnRequest) {
  const kw::Device device("opencl");
  EXPECT_EQ(matmul_support::check_product<float>(device, {33, 37, 29}), "");
  ::setenv("KERNWAY_LIBRARIES", "clblast", 1);
  EXPECT_EQ(matmul_support::check_product<float>(device, {33, 37, 29, true}), "CLBlast");
  ::unsetenv("KERNWAY_LIBRARIES");
}

}  // namespace
}  // namespace opencl_test
