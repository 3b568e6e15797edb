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

  std::optional<Fault> run(std::size_t kernel, const kw::LaunchShape& shape,
                           std::span<const Operand> operands) override {
    buffers_.resize(operands.size());
    std::vector<kw::Argument> arguments;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const auto& [bytes, element_size, changes] = operands[i];
      if (element_size == 0) {
        arguments.push_back(kw::Argument::from_bytes(bytes));
        continue;
      }
      // All kernels have the same parameters, so a buffer that never changes is sent once.
      if (i > 0 && operands[i - 1].bytes.data() == bytes.data()) {
        buffers_[i] = buffers_[i - 1];
      } else if (changes || buffers_[i].size_bytes() == 0) {
        buffers_[i] = kw::UntypedBuffer(bytes.size() / element_size, element_size);
        buffers_[i].write(bytes);
      }
      arguments.emplace_back(buffers_[i]);
    }
    try {
      device_.launch(kernels_.at(kernel), shape, arguments).wait();
    } catch (const kw::CheckError& error) {
      // Some kernels have divergent barriers on purpose.
      for (const auto& [kind, message, sites] : error.findings()) {
        if (kind != kw::FindingKind::divergent_barrier)
          return Fault{message, sites[0].item, sites[0].location.line};
      }
    } catch (const kw::KernelError& error) {
      return Fault{error.what(), error.item(), error.location().line};
    }
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (operands[i].changes) buffers_[i].read(operands[i].bytes);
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
