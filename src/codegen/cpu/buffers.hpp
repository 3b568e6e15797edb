#pragma once

#include <vector>

#include "codegen/cpu/step.hpp"
#include "codegen/cpu/vector_builder.hpp"

namespace kw::codegen::cpu {

/// What the driver decides about buffers once it knows where they lie and how large they are.
class BufferEmitter {
 public:
  /// `in` has the launch's arguments.
  BufferEmitter(VectorBuilder& builder, const Plan& plan, StepInputs& in)
      : b_(builder), plan_(plan), in_(in), addresses_(in.parameters) {}

  /// Whether each written buffer is apart from every other, or starts at the same address.
  llvm::Value* never_partly_overlap();

  /// Chooses private copies and streaming for a run over this many items.
  void divert(llvm::Value* items);
  /// Makes the run's writes reach the buffers.
  void settle();

 private:
  llvm::Value* bytes_of(const ir::Object& buffer);
  llvm::Value* are_apart(const ir::Object& first, const ir::Object& second);
  llvm::Value* start_private_copy(const ir::Object& buffer, const Storage& storage, llvm::Value* items);
  llvm::Value* untouched_line(const PrivateCopy& copy);
  void merge_private_copy(const ir::Object& buffer, const Storage& storage);
  llvm::Value* outgrows_cache(const ir::Object& buffer, const Storage& storage);

  VectorBuilder& b_;
  const Plan& plan_;
  StepInputs& in_;
  std::vector<llvm::Value*> addresses_;
};

}  // namespace kw::codegen::cpu
