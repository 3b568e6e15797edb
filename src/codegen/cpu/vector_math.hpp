#pragma once

#include "codegen/cpu/target.hpp"
#include "codegen/cpu/vector_builder.hpp"

namespace kw::codegen::cpu {

/// The operands are all scalars or all vectors. Results matter only in the lanes of `mask`, which may be
/// empty.
llvm::Value* emit_math(VectorBuilder& builder, const Target& target, ir::MathFunction function,
                       llvm::ArrayRef<llvm::Value*> operands, llvm::Value* mask);

}  // namespace kw::codegen::cpu
