#pragma once

#include <map>
#include <memory>
#include <utility>
#include <vector>

#include <llvm-c/Types.h>

#include "ir/module.hpp"

namespace llvm {
class IRBuilderBase;
class Module;
}  // namespace llvm

namespace kw::codegen::cpu {

/// The DWARF that leads debuggers and profilers from an instruction to the user's source.
class LineTable {
 public:
  /// Without files it describes nothing.
  LineTable(llvm::Module& module, const std::vector<ir::SourceFile>& files);

  /// What the builder makes from now on belongs to `location` in `kernel`.
  void locate(llvm::IRBuilderBase& builder, const ir::Function& kernel, ir::Location location);

 private:
  struct Frame {
    LLVMMetadataRef subprogram = nullptr;
    LLVMMetadataRef site = nullptr;  ///< Where it was inlined.
  };

  LLVMMetadataRef describe(LLVMValueRef function, const ir::Function& kernel, ir::Location location);
  LLVMMetadataRef new_subprogram(std::string_view name, ir::Location location);

  std::unique_ptr<LLVMOpaqueDIBuilder, void (*)(LLVMDIBuilderRef)> dwarf_;
  std::vector<LLVMMetadataRef> files_;
  /// By function and inlined call.
  std::map<std::pair<LLVMValueRef, std::uint32_t>, Frame> frames_;
};

}  // namespace kw::codegen::cpu
