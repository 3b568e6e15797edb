// The other tests prove something only if the test driver catches what a card would not forgive.
#include "providers/cuda/context.hpp"
#include "providers/cuda/nvrtc.hpp"
#include "support.hpp"

namespace cuda_tests {
namespace {

namespace api = cuda::api;

constexpr const char* poke_source = R"(
extern "C" __global__ void poke(char* bytes, long offset) { *(int*)(bytes + offset) = 1; }
)";

class TestDriver : public Cuda {
 protected:
  /// Of a stream that stores an int at that offset from a block of 256 bytes, or from `elsewhere`.
  static unsigned result_of_poke(long offset, const void* elsewhere = nullptr) {
    test_driver::restart();
    const cuda::Driver driver;
    const cuda::Context context(driver, 0);
    const std::string code = cuda::Nvrtc(13).code_for({.text = poke_source}, 90);
    const auto module = context.create("load", driver.module_load_data, driver.module_unload, code.c_str());
    const auto stream = context.create_stream();
    const auto block = context.allocate(256);
    const cuda::Current current(context);
    api::Function poke = nullptr;
    driver.module_get_function(&poke, module.get(), "poke");
    api::Address address = elsewhere != nullptr ? reinterpret_cast<api::Address>(elsewhere) : block.get();
    std::array<void*, 2> parameters{&address, &offset};
    EXPECT_EQ(driver.launch_kernel(poke, 1, 1, 1, 1, 1, 1, 0, stream.get(), parameters.data(), nullptr),
              api::Result::success);
    EXPECT_EQ(test_driver::kernels_run(), 0U);
    const api::Result result = driver.stream_synchronize(stream.get());
    std::size_t free = 0, total = 0;
    EXPECT_EQ(driver.mem_get_info(&free, &total), result) << "such errors are sticky";
    return static_cast<unsigned>(result);
  }
};

TEST_F(TestDriver, CatchesBadAccessesOfKernels) {
  int on_host = 0;
  EXPECT_EQ(result_of_poke(252), 0U);
  EXPECT_EQ(result_of_poke(256), 700U);
  EXPECT_EQ(result_of_poke(-4), 700U);
  EXPECT_EQ(result_of_poke(2), 716U);
  EXPECT_EQ(result_of_poke(0, &on_host), 700U);
}

TEST_F(TestDriver, KeepsTheHostOutOfDeviceMemory) {
  Rig rig(start());
  const Memory memory = rig.buffer({1}).place.memory;
  EXPECT_DEATH(static_cast<void>(*reinterpret_cast<volatile int*>(memory) + 1), "");
}

TEST_F(TestDriver, SeesTheProviderRelaxTheCaptureModeAndRestoreIt) {
  test_driver::restart();
  const cuda::Driver driver;
  const cuda::Context context(driver, 0);
  const auto exchange = [&](api::CaptureMode mode) {
    driver.exchange_capture_mode(&mode);
    return mode;
  };
  exchange(api::CaptureMode::thread_only);
  {
    const cuda::Current current(context);
    EXPECT_EQ(exchange(api::CaptureMode::relaxed), api::CaptureMode::relaxed);
  }
  EXPECT_EQ(exchange(api::CaptureMode::global), api::CaptureMode::thread_only);
}

TEST_F(TestDriver, EnforcesTheRulesOnContextsAndHandles) {
  test_driver::restart();
  const cuda::Driver driver;
  const cuda::Context first(driver, 0), second(driver, 1);
  const auto broke = [](api::Result result, unsigned code, const char* rule) {
    EXPECT_EQ(static_cast<unsigned>(result), code);
    EXPECT_TRUE(mentions(test_driver::take_violations(), rule));
  };
  api::Address address = 0;
  broke(driver.mem_alloc(&address, 256), 201, "no context is current");

  const cuda::Current current(second);
  broke(driver.stream_synchronize(first.create_stream().get()), 400, "another context");
  api::Stream destroyed = second.create_stream().get();
  broke(driver.stream_synchronize(destroyed), 400, "destroyed");
  broke(driver.memset(second.allocate(256).get(), 0, 257, second.create_stream().get()), 1, "one block");
}

}  // namespace
}  // namespace cuda_tests
