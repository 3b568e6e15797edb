#include "providers/printed/source.hpp"

#include <algorithm>

namespace kw::providers::printed {

cache::Key cache_key_of(std::string_view provider, const printer::Source& source) {
  cache::Key key(provider);
  key.add(source.text).add(std::to_string(source.options.size()));
  for (const std::string& option : source.options) key.add(option);
  return key;
}

bool has_slot(const printer::PrintedKernel& kernel, printer::Slot::Kind kind) {
  return std::ranges::count(kernel.slots, kind, &printer::Slot::kind) != 0;
}

std::vector<std::byte> pack_spills(const printer::PrintedKernel& kernel, std::span<const Binding> arguments) {
  std::vector<std::byte> bytes(kernel.spilled_bytes);
  for (const printer::Spill& spill : kernel.spills) {
    std::ranges::copy(arguments[spill.parameter].value, bytes.data() + spill.offset);
  }
  return bytes;
}

}  // namespace kw::providers::printed
