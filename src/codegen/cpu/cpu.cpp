#include "codegen/cpu/cpu.hpp"

#include <algorithm>

#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>

#include "codegen/cpu/backend.hpp"
#include "codegen/cpu/masks.hpp"
#include "codegen/cpu/step.hpp"
#include "image/cpu_abi.hpp"
#include "passes/short_floats.hpp"
#include "passes/subgroups.hpp"

namespace kw::codegen::cpu {
namespace {

// The code arrives inlined and vectorised, so most of -O2 would only cost time.
constexpr const char* optimisations =
    "always-inline,function(sroa,adce,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,reassociate,"
    "loop-mssa(loop-rotate,licm),loop(indvars,loop-deletion,loop-unroll-full),sroa,gvn,sccp,jump-threading,"
    "correlated-propagation,instcombine<no-verify-fixpoint>,dse,loop-mssa(licm),adce,div-rem-pairs,"
    "simplifycfg),"
    "globaldce,constmerge";

struct KernelCode {
  Plan plan;
  Step full;
  Step masked;
};

void emit_library_table(llvm::Module& module, std::vector<KernelCode>& kernels) {
  const auto word = [&](std::uint64_t value) {
    return llvm::ConstantInt::get(llvm::Type::getInt64Ty(module.getContext()), value);
  };
  const auto define = [&](llvm::ArrayRef<llvm::Constant*> members, llvm::GlobalValue::LinkageTypes linkage,
                          const char* name) {
    llvm::Constant* record = llvm::ConstantStruct::getAnon(module.getContext(), members);
    return new llvm::GlobalVariable(module, record->getType(), true, linkage, record, name);
  };
  std::vector<llvm::Constant*> entries;
  for (auto& [plan, full, masked] : kernels) {
    plan.frame_bytes =
        std::max(suspend_at_barriers(full, plan.frame_bytes), suspend_at_barriers(masked, plan.frame_bytes));
    entries.insert(entries.end(), {emit_driver(module, plan, full.function, masked.function),
                                   word(plan.lanes), word(plan.fixed_scratch_bytes), word(plan.frame_bytes)});
  }
  define({word(image::cpu::abi_version), word(kernels.size()),
          define(entries, llvm::GlobalValue::PrivateLinkage, "kernels")},
         llvm::GlobalValue::ExternalLinkage, image::cpu::library_symbol);
}

std::string compile(const ir::Module& source, const Target& target, const Options& options,
                    LLVMCodeGenFileType kind) {
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  llvm::Module module("kernels", context);
  Backend backend(target, module);

  LineTable lines(module, options.has_line_table ? source.files : std::vector<ir::SourceFile>{});
  std::vector<passes::Explanation> explanations(source.functions.size());
  std::vector<ir::Function> functions = source.functions;
  std::vector<KernelCode> kernels;
  kernels.reserve(source.functions.size());
  for (ir::Function& kernel : functions) {
    passes::flatten_groups_for_subgroups(kernel);
    passes::expand_short_floats(kernel, target.converts_halves);
    passes::Explanation& explanation = explanations[kernels.size()];
    KernelCode& code =
        kernels.emplace_back(KernelCode{make_plan(kernel, target, options, explanation, lines)});
    if (code.plan.has_unmasked_body) code.full = emit_step(module, code.plan, true);
    const passes::Explanation::Muted secondary(explanation, code.plan.has_unmasked_body);
    if (code.plan.lanes > 1) code.masked = emit_step(module, code.plan, false);
  }
  // Neither changes the blocks, and afterwards only what is really needed is live at a barrier.
  backend.run_passes("function(mem2reg,bdce)");
  emit_library_table(module, kernels);
  backend.run_passes(optimisations);
  if (!target.has_mask_registers) {
    for (llvm::Function& function : module) {
      if (!function.isDeclaration()) widen_masks(function, target.register_bytes);
    }
  }
  if (options.explanations != nullptr) *options.explanations = std::move(explanations);
  return backend.emit(kind);
}

}  // namespace

std::string compile_library(const ir::Module& module, const Target& target, const Options& options) {
  return link_library(compile(module, target, options, LLVMObjectFile));
}

std::string compile_assembly(const ir::Module& module, const Target& target, const Options& options) {
  return compile(module, target, options, LLVMAssemblyFile);
}

}  // namespace kw::codegen::cpu
