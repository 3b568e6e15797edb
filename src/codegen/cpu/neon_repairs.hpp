#pragma once

namespace llvm {
class Module;
}  // namespace llvm

namespace kw::codegen::cpu {

/// Rewrites what LLVM 19 would compile wrongly for AArch64. No optimisation may follow.
void repair_for_neon(llvm::Module& module);

}  // namespace kw::codegen::cpu
