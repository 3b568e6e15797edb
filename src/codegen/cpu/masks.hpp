#pragma once

namespace llvm {
class Function;
}

namespace kw::codegen::cpu {

/// Keeps the masks that cross blocks as 32-bit lanes. Without mask registers, LLVM would pack them into bytes
/// and unpack them again in each iteration of a loop. It must run last, since the optimiser would undo it.
void widen_masks(llvm::Function& function, unsigned register_bytes);

}  // namespace kw::codegen::cpu
