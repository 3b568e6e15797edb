#include "providers/isolation/isolated_provider.hpp"

namespace kw::providers::isolation {

Registration isolate(const Registration& registration) {
  return refusal(registration.name, "this build of Kernway has no worker");
}

}  // namespace kw::providers::isolation
