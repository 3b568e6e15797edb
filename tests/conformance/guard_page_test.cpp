// A buffer hides where its memory lies, so these call the CPU's code directly, on memory between two pages
// that no access survives.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "../support/native_library.hpp"
#include "harness.hpp"
#include "image/image.hpp"
#include "runtime/compiler_client.hpp"

namespace conformance {
namespace {

class GuardPages : public testing::Test {
 protected:
  void SetUp() override {
    if (device().provider() != "cpu") GTEST_SKIP() << "only the CPU's memory can be given guard pages";
    if (uses_saved_images()) GTEST_SKIP() << "this needs the compiler";
    mapping_ =
        static_cast<std::byte*>(mmap(nullptr, 3 * page_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    ASSERT_EQ(mprotect(mapping_ + page_, page_, PROT_READ | PROT_WRITE), 0);
  }
  void TearDown() override {
    if (mapping_ != nullptr) munmap(mapping_, 3 * page_);
  }

  template <class T>
  std::span<T> page() {
    return {reinterpret_cast<T*>(mapping_ + page_), page_ / sizeof(T)};
  }

  static kw::testing::NativeLibrary load(const std::string& file, const kw::CompileOptions& options) {
    const std::string sets = device().capabilities().vendor_properties.at("instruction_sets");
    const std::vector<std::string> flags = {"--emit", "image", "--isa", sets.substr(0, sets.find(' '))};
    const std::string image = kw::run_compiler(kernel_path(file), options, flags, KW_DETAIL_COMPILER).output;
    return kw::testing::NativeLibrary(kw::image::decode(image).native.at(0).library);
  }

 private:
  std::size_t page_ = sysconf(_SC_PAGESIZE);
  std::byte* mapping_ = nullptr;
};

template <class T>
kw::image::cpu::Argument buffer(std::span<T> elements) {
  return {elements.data(), elements.size()};
}

TEST_F(GuardPages, AnUncheckedTailStopsAtTheEnd) {
  const auto library = load("cases.hpp", {.unchecked = true, .kernels = {"cases::twice"}});
  for (std::size_t count = 1; count < 70; ++count) {
    const std::span<float> values = page<float>().last(count);
    std::iota(values.begin(), values.end(), 1);
    EXPECT_FALSE(library.run(0, {.items = count, .group = 256}, std::array{buffer(values)}));
    for (std::size_t i = 0; i < count; ++i) ASSERT_EQ(values[i], 2 * (i + 1));
  }
}

TEST_F(GuardPages, StridedAndReversedAccessStaysInside) {
  const auto library = load("memory.hpp", {.unchecked = true, .kernels = {"memory::strides<unsigned char>"}});
  for (std::size_t count = 1; count < 70; ++count) {
    const std::size_t length = 3 * count - 1;
    for (const std::span in : {page<std::uint8_t>().first(length), page<std::uint8_t>().last(length)}) {
      std::iota(in.begin(), in.end(), 1);
      std::vector<std::uint8_t> out(4 * count);
      EXPECT_FALSE(
          library.run(0, {.items = count, .group = 256}, std::array{buffer(in), buffer<std::uint8_t>(out)}));
      ASSERT_EQ(out[0], count);
      ASSERT_EQ(out[3 * count - 2], length);
    }
  }
}

TEST_F(GuardPages, ARefusedAccessDoesNotHappen) {
  const auto library = load(
      "faults.hpp", {.kernels = {"faults::read_span", "faults::write_pointer", "faults::add_atomically"}});
  std::vector<int> out(64);
  for (std::size_t kernel = 0; kernel < 3; ++kernel) {
    for (const std::int64_t index : {-1, 10}) {
      std::vector<std::int64_t> at(out.size());
      at[33] = index;
      const std::span data = index < 0 ? page<int>().first(10) : page<int>().last(10);
      const auto fault = library.run(kernel, {.items = out.size(), .group = 64},
                                     std::array{buffer<std::int64_t>(at), buffer(data), buffer<int>(out)});
      ASSERT_TRUE(fault);
      EXPECT_EQ(fault->item[0], 33U);
    }
  }
}

}  // namespace
}  // namespace conformance
