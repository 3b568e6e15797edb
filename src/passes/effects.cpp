#include "ir/traits.hpp"
#include "ir/walk.hpp"
#include "passes/passes.hpp"

namespace kw::passes {

using namespace ir;

void record_effects(Module& module) {
  std::vector<SourceFile> quoted(module.files.size());
  for (Function& kernel : module.functions) {
    for_each_op(kernel.body, [&](const Op& op) {
      if (has(op.code, accesses) && kernel.objects[op.object].space == Space::buffer) {
        Parameter& parameter = kernel.parameters[kernel.objects[op.object].parameter];
        parameter.reads |= reads_memory(op);
        parameter.writes |= writes_memory(op);
      }
      if (is_check(op.code) && op.location.line != 0) {
        quoted[op.location.file].lines.insert(module.files[op.location.file].lines.extract(op.location.line));
      }
    });
  }
  for (std::size_t i = 0; i < quoted.size(); ++i) module.files[i].lines = std::move(quoted[i].lines);
}

}  // namespace kw::passes
