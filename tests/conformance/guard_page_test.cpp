// A buffer hides where its memory lies, so these call the CPU's code directly, on memory between two pages
// that no access survives.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>
#include <optional>

#include "../support/native_library.hpp"
#include "harness.hpp"
#include "image/image.hpp"

namespace conformance {
namespace {

class GuardPages : public testing::Test {
 protected:
  void SetUp() override {
    if (!runs_cpu_code()) GTEST_SKIP() << "only the CPU's memory can be given guard pages";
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

  void load(const std::string& file, const kw::CompileOptions& options) {
    const std::string image = cpu_image(file, options);
    if (device().provider() == "cpu") {
      library_.emplace(kw::image::decode(image).native.at(0).library);
    } else {
      emulated_ = kw::Module::from_image(image).kernels();
    }
  }

  /// Returns the item that failed a check, if one did.
  template <class... T>
  std::optional<std::size_t> launch(std::size_t kernel, const kw::LaunchShape& shape,
                                    std::span<T>... buffers) {
    if (!library_) return launch_emulated(emulated_[kernel], shape, {std::as_writable_bytes(buffers)...});
    const auto fault =
        library_->run(kernel, shape, std::array{kw::image::cpu::Argument{buffers.data(), buffers.size()}...});
    return fault ? std::optional(fault->item[0]) : std::nullopt;
  }

 private:
  /// The emulator guards the pages around each buffer, so a buffer of one page stands in for ours.
  std::optional<std::size_t> launch_emulated(const kw::Kernel& kernel, const kw::LaunchShape& shape,
                                             const std::vector<std::span<std::byte>>& buffers) {
    kw::UntypedBuffer guarded(page_);
    std::vector<kw::UntypedBuffer> copies;
    for (const std::span<std::byte> bytes : buffers) {
      const std::size_t offset =
          reinterpret_cast<std::uintptr_t>(bytes.data()) - reinterpret_cast<std::uintptr_t>(mapping_ + page_);
      copies.push_back(offset < page_ ? guarded.view(offset, bytes.size()) : kw::UntypedBuffer(bytes.size()));
      copies.back().write(bytes);
    }
    try {
      device().launch(kernel, shape, std::vector<kw::Argument>(copies.begin(), copies.end())).wait();
    } catch (const kw::KernelError& error) {
      return error.item()[0];
    }
    for (std::size_t i = 0; i < buffers.size(); ++i) copies[i].read(buffers[i]);
    return std::nullopt;
  }

  std::size_t page_ = sysconf(_SC_PAGESIZE);
  std::byte* mapping_ = nullptr;
  std::optional<kw::testing::NativeLibrary> library_;
  std::vector<kw::Kernel> emulated_;
};

TEST_F(GuardPages, AnUncheckedTailStopsAtTheEnd) {
  load("cases.hpp", {.unchecked = true, .kernels = {"cases::twice"}});
  for (std::size_t count = 1; count < 70; ++count) {
    const std::span<float> values = page<float>().last(count);
    std::iota(values.begin(), values.end(), 1);
    EXPECT_FALSE(launch(0, {.items = count, .group = 256}, values));
    for (std::size_t i = 0; i < count; ++i) ASSERT_EQ(values[i], 2 * (i + 1));
  }
}

TEST_F(GuardPages, StridedAndReversedAccessStaysInside) {
  load("memory.hpp", {.unchecked = true, .kernels = {"memory::strides<unsigned char>"}});
  for (std::size_t count = 1; count < 70; ++count) {
    const std::size_t length = 3 * count - 1;
    for (const std::span in : {page<std::uint8_t>().first(length), page<std::uint8_t>().last(length)}) {
      std::iota(in.begin(), in.end(), 1);
      std::vector<std::uint8_t> out(4 * count);
      EXPECT_FALSE(launch(0, {.items = count, .group = 256}, in, std::span(out)));
      ASSERT_EQ(out[0], count);
      ASSERT_EQ(out[3 * count - 2], length);
    }
  }
}

TEST_F(GuardPages, ARefusedAccessDoesNotHappen) {
  load("faults.hpp", {.kernels = {"faults::read_span", "faults::write_pointer", "faults::add_atomically"}});
  std::vector<int> out(64);
  for (std::size_t kernel = 0; kernel < 3; ++kernel) {
    for (const std::int64_t index : {-1, 10}) {
      std::vector<std::int64_t> at(out.size());
      at[33] = index;
      const std::span data = index < 0 ? page<int>().first(10) : page<int>().last(10);
      const auto fault =
          launch(kernel, {.items = out.size(), .group = 64}, std::span(at), data, std::span(out));
      EXPECT_EQ(fault, 33U);
    }
  }
}

}  // namespace
}  // namespace conformance
