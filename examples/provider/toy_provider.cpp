#include <kernway/providers/plugin.hpp>

#include "toy_device.hpp"

namespace toy {

class ToyProvider final : public Provider {
 public:
  std::size_t device_count() override { return 1; }
  Description describe(std::size_t /*index*/) override { return describe_toy(); }
  std::unique_ptr<Executor> open(std::size_t /*index*/) override { return std::make_unique<ToyExecutor>(); }
};

}  // namespace toy

KW_PROVIDER_PLUGIN("toy", toy::ToyProvider)
