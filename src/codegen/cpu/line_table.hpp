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
  LLVMMetadataRef new_subprogram(std::string_view name, ir::Location location);

  std::unique_ptr<LLVMOpaqueDIBuilder, void (*)(LLVMDIBuilderRef)> dwarf_;
  std::vector<LLVMMetadataRef> files_;
};

}  // namespace kw::codegen::cpu
