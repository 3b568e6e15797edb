// Runs the first library of an image without the runtime, so that it can be cross-compiled for an emulator.
// It also claims that there is no cache, which makes every store stream that can.
#include <algorithm>
#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "../support/native_library.hpp"
#include "image/image.hpp"
#include "target.hpp"

namespace random_kernels {
namespace {

struct alignas(64) Line {
  std::array<std::byte, 64> bytes;
};

class NativeTarget : public Target {
 public:
  explicit NativeTarget(const std::string& image) : library_(kw::image::decode(image).native.at(0).library) {}

  std::optional<Fault> run(std::size_t kernel, const kw::LaunchShape& shape,
                           std::span<const Operand> operands) override {
    std::vector<kw::image::cpu::Argument> arguments;
    // Stores bypass the caches only in a buffer that starts on a cache line, as the runtime's do.
    std::map<std::byte*, std::vector<Line>> copies;
    for (const auto& [bytes, element_size, changes] : operands) {
      void* data = bytes.data();
      if (changes) {
        data = copies.try_emplace(bytes.data(), bytes.size() / sizeof(Line) + 1).first->second.data();
        std::memcpy(data, bytes.data(), bytes.size());
      }
      arguments.push_back({data, element_size == 0 ? 0 : bytes.size() / element_size});
    }
    kw::LaunchShape grouped = shape;
    if (shape.group.dimensions() == 0) grouped.group = {std::min<std::size_t>(shape.items[0], 1024), 4};
    const auto fault = library_.run(kernel, grouped, arguments);
    for (const Operand& operand : operands) {
      if (operand.changes)
        std::memcpy(operand.bytes.data(), copies.at(operand.bytes.data()).data(), operand.bytes.size());
    }
    if (!fault) return std::nullopt;
    return Fault{"check " + std::to_string(fault->site) + " failed in item " + std::to_string(fault->item[0]),
                 {fault->item[0], fault->item[1], fault->item[2]}};
  }

 private:
  kw::testing::NativeLibrary library_;
};

}  // namespace

std::unique_ptr<Target> load_target(std::string image) {  // NOLINT(performance-unnecessary-value-param)
  return std::make_unique<NativeTarget>(image);
}

}  // namespace random_kernels
