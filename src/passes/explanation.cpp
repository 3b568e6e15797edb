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
      return "check that no item " + op.text;
    default:
      return ir::is_check(op.code) ? "bounds check of " + object : object;
  }
}

/// The kernel's own line from which a helper's line was reached; 0 for a line of the kernel.
std::uint32_t calling_line(const ir::Function& kernel, ir::Location at) {
  std::uint32_t line = 0;
  while (at.call != ir::none) {
    at = kernel.calls[at.call].site;
    if (at.line != 0) line = at.line;
  }
  return line;
}

}  // namespace

void Explanation::note(const ir::Function& kernel, const ir::Op& op, Note kind, std::string detail) {
  if (is_muted_) return;
  const std::string object = op.object != ir::none ? kernel.objects[op.object].name : "";
  const ir::Location at = op.location.line != 0 ? op.location : kernel.location;
  if (const std::uint32_t line = calling_line(kernel, at); line != 0)
    detail += (detail.empty() ? "" : "; ") + ("called from line " + std::to_string(line));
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
