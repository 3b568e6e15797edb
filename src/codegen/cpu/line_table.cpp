#include "codegen/cpu/line_table.hpp"

#include <llvm-c/Core.h>
#include <llvm-c/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

namespace kw::codegen::cpu {

LineTable::LineTable(llvm::Module& module, const std::vector<ir::SourceFile>& files)
    : dwarf_(LLVMCreateDIBuilder(llvm::wrap(&module)), LLVMDisposeDIBuilder) {
  if (files.empty()) return;
  // Paths stay as they were spelled, and no working folder is recorded: a cached result may serve in another.
  for (const ir::SourceFile& file : files)
    files_.push_back(LLVMDIBuilderCreateFile(dwarf_.get(), file.path.data(), file.path.size(), "", 0));
  constexpr std::string_view producer = "Kernway";
  LLVMDIBuilderCreateCompileUnit(dwarf_.get(), LLVMDWARFSourceLanguageC_plus_plus_14, files_.front(),
                                 producer.data(), producer.size(), /*isOptimized=*/1, "", 0, 0, "", 0,
                                 LLVMDWARFEmissionFull, 0, 0, 0, "", 0, "", 0);
  module.addModuleFlag(llvm::Module::Warning, "Debug Info Version", LLVMDebugMetadataVersion());
}

LLVMMetadataRef LineTable::new_subprogram(std::string_view name, ir::Location location) {
  LLVMMetadataRef file = files_[location.file];
  LLVMMetadataRef type = LLVMDIBuilderCreateSubroutineType(dwarf_.get(), file, nullptr, 0, LLVMDIFlagZero);
  return LLVMDIBuilderCreateFunction(dwarf_.get(), file, name.data(), name.size(), "", 0, file, location.line,
                                     type, /*IsLocalToUnit=*/1, /*IsDefinition=*/1, location.line,
                                     LLVMDIFlagZero, /*IsOptimized=*/1);
}

LLVMMetadataRef LineTable::describe(LLVMValueRef function, const ir::Function& kernel,
                                    ir::Location location) {
  if (location.line == 0) location = kernel.location;
  LLVMContextRef context = LLVMGetModuleContext(LLVMGetGlobalParent(function));
  Frame frame{LLVMGetSubprogram(function), nullptr};
  if (location.call < kernel.calls.size()) {
    Frame& known = frames_[{function, location.call}];
    if (known.subprogram == nullptr) {
      const ir::InlinedCall& call = kernel.calls[location.call];
      known = {new_subprogram(call.callee, location), describe(function, kernel, call.site)};
    }
    frame = known;
  }
  LLVMMetadataRef scope = frame.subprogram;
  if (LLVMDIScopeGetFile(scope) != files_[location.file])
    scope = LLVMDIBuilderCreateLexicalBlockFile(dwarf_.get(), scope, files_[location.file], 0);
  return LLVMDIBuilderCreateDebugLocation(context, location.line, location.column, scope, frame.site);
}

void LineTable::locate(llvm::IRBuilderBase& builder, const ir::Function& kernel, ir::Location location) {
  if (files_.empty()) return;
  llvm::Function* function = builder.GetInsertBlock()->getParent();
  if (function->getSubprogram() == nullptr) {
    // The loops over the items keep their symbol's name, so that a backtrace shows the kernel once.
    const llvm::StringRef name =
        function->getName().starts_with("kernel.") ? function->getName() : kernel.name;
    LLVMSetSubprogram(llvm::wrap(function), new_subprogram(name, kernel.location));
  }
  builder.SetCurrentDebugLocation(
      llvm::DebugLoc(llvm::unwrap<llvm::MDNode>(describe(llvm::wrap(function), kernel, location))));
}

}  // namespace kw::codegen::cpu
