#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include <kernway/bridge/slots.hpp>

#include "runtime/program.hpp"

namespace kw::detail {

/// An OpenCall that has been checked against its kernel.
class SlottedCall {
 public:
  /// Throws kw::Error, naming the parameter, if a slot or an argument does not suit it.
  explicit SlottedCall(OpenCall call);

  [[nodiscard]] const Kernel& kernel() const { return call_.kernel; }
  [[nodiscard]] const KernelState& state() const;
  [[nodiscard]] SlotRole role(std::size_t parameter) const { return call_.arguments[parameter].role; }
  /// The parameter that has that slot.
  [[nodiscard]] const ir::Parameter* find(SlotRole role) const;

  [[nodiscard]] const ir::Layout& input() const { return find(SlotRole::input)->layout; }
  /// Of either kind of output. Null if the kernel works in place.
  [[nodiscard]] const ir::Parameter* output() const;

  [[nodiscard]] std::vector<Argument> arguments(const UntypedBuffer& input, const UntypedBuffer& offsets,
                                                const UntypedBuffer& output) const;

  [[noreturn]] void refuse(std::string_view reason) const;

 private:
  OpenCall call_;
};

/// Zeros, with room for a power of two of them, so that buffers of like size share the blocks of a pool.
UntypedBuffer roomy_buffer(std::size_t count, const ir::Layout& element);

}  // namespace kw::detail
