#include "printer/printer.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "ir/requirements.hpp"
#include "ir/traits.hpp"
#include "ir/walk.hpp"
#include "printer/control.hpp"
#include "printer/support.hpp"

namespace kw::printer {
namespace {

using namespace ir;

std::string global_position(const Syntax& syntax, std::uint64_t axis) {
  return fmt::format("(launch.first_group[{}] + {}) * {} + {}", axis, syntax.position(Opcode::group_id, axis),
                     syntax.position(Opcode::group_size, axis), syntax.position(Opcode::local_id, axis));
}

/// Declares the positions that the kernel uses, and `is_outside`.
void locate_item(const Plan& plan, const Syntax& syntax, Lines& lines) {
  std::set<std::pair<Opcode, std::uint64_t>> used{{Opcode::global_id, 0}};
  for_each_op(plan.kernel.body, [&](const Op& op) {
    if (is_position(op.code) && op.code != Opcode::global_size && op.code != Opcode::group_count)
      used.emplace(op.code, op.immediate);
  });
  for (const auto& [code, axis] : used) {
    std::string value =
        code == Opcode::global_id ? global_position(syntax, axis) : syntax.position(code, axis);
    if (code == Opcode::group_id) value = fmt::format("launch.first_group[{}] + {}", axis, value);
    lines.push_back(fmt::format("const u64 {} = {};", position_variable(code, axis), value));
  }
  lines.emplace_back("bool is_outside = global_x >= launch.items[0];");
  lines.emplace_back("if (launch.is_ragged_beyond_x) {");
  for (const std::uint64_t axis : {1, 2}) {
    const bool is_named = used.contains({Opcode::global_id, axis});
    lines.push_back(fmt::format(
        "  is_outside |= {} >= launch.items[{}];",
        is_named ? position_variable(Opcode::global_id, axis) : global_position(syntax, axis), axis));
  }
  lines.emplace_back("}");
}

void start_item(const Plan& plan, Syntax& syntax, Lines& lines) {
  if (plan.has_barriers && (plan.has_checks || plan.has_votes)) {
    define_ballot(syntax);
    lines.push_back(fmt::format("{}kw_ballot ballot;", syntax.traits.shared_variable));
    lines.emplace_back("kw_open_ballot(&ballot);");
  }
  locate_item(plan, syntax, lines);
  if (!plan.is_in_lockstep) lines.emplace_back("if (is_outside) return;");
  if (!plan.is_in_lockstep && !plan.has_checks) return;
  define_status(syntax);
  lines.push_back(fmt::format("kw_status status = {{{}, 0, 0, 0}};",
                              plan.is_in_lockstep ? "is_outside ? KW_RETURNED : KW_RUNNING" : "KW_RUNNING"));
}

Lines report_failure(const Plan& plan, Syntax& syntax, bool observes_groups) {
  if (!plan.has_checks) return {};
  define_checks(syntax);
  Lines lines{"if (status.code >= KW_FAILED) {",
              fmt::format("  kw_record_fault(reports, launch, status, {});", observes_groups)};
  if (syntax.traits.raises_alarms) lines.emplace_back("  alarms[launch.report] = 1;");
  if (plan.has_barriers && !plan.is_in_lockstep) {
    lines.emplace_back("  ballot.has_failed[status.barriers % 2] = 1;");
    lines.push_back("  " + syntax.fence(MemoryScope::group) + ";");
  }
  lines.emplace_back("}");
  return lines;
}

PrintedKernel print_kernel(const Module& module, const Function& kernel, Syntax& syntax, FileScope& file,
                           std::string& text) {
  const Plan plan = make_plan(kernel, syntax.traits.platform);
  Identifiers identifiers;
  Signature signature = make_signature(plan, syntax, identifiers, file);
  Expressions expressions(plan, signature, syntax);
  Statements statements(module, plan, signature, syntax, identifiers, expressions);

  Lines body = signature.declarations;
  start_item(plan, syntax, body);
  body.emplace_back();
  const Lines report = report_failure(plan, syntax, requirements_of(kernel).observes_groups);
  std::ranges::move(print_body(plan, syntax, identifiers, expressions, statements, report),
                    std::back_inserter(body));

  Lines lines = signature.tables;
  if (!lines.empty()) lines.emplace_back();
  lines.push_back(comment(kernel.name));
  lines.push_back(fmt::format("{}void {}(", syntax.traits.kernel, signature.kernel.entry));
  const std::vector<Slot>& slots = signature.kernel.slots;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    // The slots of one parameter share a line, and so do Kernway's own.
    if (i == 0 || slots[i].parameter != slots[i - 1].parameter) lines.emplace_back("   ");
    lines.back() += " " + signature.parameters[i] + (i + 1 == slots.size() ? ") {" : ",");
  }
  append_indented(lines, std::move(body));
  text += fmt::format("\n{}\n}}\n", fmt::join(lines, "\n"));
  return std::move(signature.kernel);
}

}  // namespace

Source print(const Module& module, std::span<const std::size_t> kernels, Dialect dialect) {
  const std::unique_ptr<Syntax> syntax = dialect == Dialect::cuda ? make_cuda_syntax() : make_opencl_syntax();
  FileScope file{.table_room = syntax->traits.max_table_bytes};
  Source source;
  // One source has one mode, and a stricter one satisfies every kernel.
  MathMode math = MathMode::fast;
  std::string definitions;
  for (const std::size_t index : kernels) {
    const Function& kernel = module.functions.at(index);
    math = std::min(math, kernel.math);
    source.kernels.push_back(print_kernel(module, kernel, *syntax, file, definitions));
  }
  source.options = syntax->options(math);
  source.text = syntax->preamble(math, source.options) + syntax->prelude() + definitions;
  return source;
}

}  // namespace kw::printer
