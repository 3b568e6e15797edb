// Runs kernels through the library, on the device that KERNWAY_TEST_DEVICE names.
#include <cstdlib>
#include <utility>
#include <vector>

#include <kernway/kernway.hpp>

#include "target.hpp"

namespace random_kernels {
namespace {

class DeviceTarget : public Target {
 public:
  DeviceTarget(const char* device, std::string image)
      : device_(device != nullptr ? device : "cpu"),
        kernels_(kw::Module::from_image(std::move(image)).kernels()) {}

  std::optional<std::string> run(std::size_t kernel, const kw::LaunchShape& shape,
                                 std::span<const Operand> operands) override {
    buffers_.resize(operands.size());
    std::vector<kw::Argument> arguments;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const auto& [bytes, element_size, is_output] = operands[i];
      if (element_size == 0) {
        arguments.push_back(kw::Argument::from_bytes(bytes));
        continue;
      }
      // Inputs never change, and all kernels have the same parameters.
      const bool is_new = buffers_[i].size_bytes() == 0;
      if (is_new) buffers_[i] = kw::UntypedBuffer(bytes.size() / element_size, element_size);
      if (is_new || is_output) buffers_[i].write(bytes);
      arguments.emplace_back(buffers_[i]);
    }
    try {
      device_.launch(kernels_.at(kernel), shape, arguments).wait();
    } catch (const kw::KernelError& error) {
      return error.what();
    }
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (operands[i].is_output) buffers_[i].read(operands[i].bytes);
    }
    return std::nullopt;
  }

 private:
  kw::Device device_;
  std::vector<kw::Kernel> kernels_;
  std::vector<kw::UntypedBuffer> buffers_;
};

}  // namespace

std::unique_ptr<Target> load_target(std::string image) {
  return std::make_unique<DeviceTarget>(std::getenv("KERNWAY_TEST_DEVICE"), std::move(image));
}

}  // namespace random_kernels
