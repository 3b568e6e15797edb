#include "ir/traits.hpp"
#include "ir/walk.hpp"
#include "passes/passes.hpp"

namespace kw::passes {

using namespace ir;

void record_effects(Module& module) {
  std::vector<SourceFile> quoted(module.files.size());
  const auto quote = [&](Location at) {
    if (at.line != 0) quoted[at.file].lines.insert(module.files[at.file].lines.extract(at.line));
  };
  for (Function& kernel : module.functions) {
    for (const CheckSite& site : kernel.caught) quote(site.location);
    for_each_op(kernel.body, [&](const Op& op) {
      if (has(op.code, accesses) && kernel.objects[op.object].space == Space::buffer) {
        Parameter& parameter = kernel.parameters[kernel.objects[op.object].parameter];
        parameter.reads |= reads_memory(op);
        parameter.writes |= writes_memory(op);
      }
      if (is_check(op.code)) quote(op.location);
    });
  }
  for (std::size_t i = 0; i < quoted.size(); ++i) module.files[i].lines = std::move(quoted[i].lines);
}

}  // namespace kw::passes
