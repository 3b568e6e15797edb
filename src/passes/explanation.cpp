#include "passes/explanation.hpp"

#include "ir/traits.hpp"

namespace kw::passes {
namespace {

std::string subject_of(const ir::Op& op, const std::string& object) {
  switch (op.code) {
    case ir::Opcode::load:
      return "load of " + object;
    case ir::Opcode::store:
      return "store to " + object;
    case ir::Opcode::atomic:
      return "atomic on " + object;
    case ir::Opcode::check:
      return "check for \"" + op.text + '"';
    default:
      return ir::is_check(op.code) ? "bounds check of " + object : object;
  }
}

}  // namespace

void Explanation::note(const ir::Function& kernel, const ir::Op& op, Note kind, std::string detail) {
  if (is_muted_) return;
  const std::string object = op.object != ir::none ? kernel.objects[op.object].name : "";
  const ir::Location at = op.location.line != 0 ? op.location : kernel.location;
  entries_.insert({at.file, at.line, at.column, subject_of(op, object), kind, object, std::move(detail)});
}

void Explanation::note(ir::Location location, Note kind, std::string detail) {
  if (!is_muted_)
    entries_.insert({location.file, location.line, location.column, "", kind, "", std::move(detail)});
}

unsigned Explanation::choose_width(unsigned lanes, std::string reason) {
  if (is_muted_) return lanes;
  width_reason_ = std::move(reason);
  return lanes_ = lanes;
}

}  // namespace kw::passes
