#pragma once

#include <functional>

#include "codegen/cpu/vector_builder.hpp"

namespace kw::codegen::cpu {

/// Each is called once, to emit its code.
struct SpanCode {
  std::function<llvm::Value*(llvm::Value* first, llvm::Value* width)> proves;
  std::function<void(llvm::Value* first, llvm::Value* end)> run_fast;
  std::function<void(llvm::Value* first, llvm::Value* end)> run_general;
};

/// Runs a row of `width` items in order: the longest spans that can be proved with the fast body, and what
/// lies between them with the general one. `whole`, a multiple of the lanes, is as far as the fast body may
/// go.
void emit_spans(VectorBuilder& b, llvm::Value* whole, llvm::Value* width, const SpanCode& code);

}  // namespace kw::codegen::cpu
