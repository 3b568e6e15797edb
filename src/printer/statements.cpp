#include "printer/statements.hpp"

#include <span>

#include <fmt/format.h>

#include "ir/traits.hpp"
#include "ir/walk.hpp"
#include "printer/atomics.hpp"
#include "printer/support.hpp"

namespace kw::printer {

using namespace ir;

void Statements::print(const Op& op, Lines& lines) {
  if (expressions_.is_inline(op)) return;
  quote_source(op, lines);
  if (op.code == Opcode::load) {
    lines.push_back(load(op));
  } else if (op.code == Opcode::store) {
    lines.push_back(store(op) + ";");
  } else if (op.code == Opcode::atomic) {
    atomic(op, lines);
  } else if (op.code == Opcode::fence) {
    if (op.access.order != MemoryOrder::relaxed) lines.push_back(syntax_.fence(op.access.scope) + ";");
  } else if (is_check(op.code)) {
    lines.push_back(check(op));
  } else if (op.code == Opcode::print) {
    log(op, lines);
  } else if (has(op.code, convergent)) {
    lines.push_back(subgroup(op));
  } else {
    lines.push_back(definition(op, expressions_.result_of(op)));
  }
}

void Statements::quote_source(const Op& op, Lines& lines) {
  const Location at = op.location;
  if (at.line == 0 || (at.line == quoted_.line && at.file == quoted_.file)) return;
  const SourceFile& file = module_.files[at.file];
  const auto text = file.lines.find(at.line);
  if (text == file.lines.end()) return;
  quoted_ = at;
  const std::string_view name = std::string_view(file.path).substr(file.path.rfind('/') + 1);
  lines.push_back(comment(fmt::format("{}:{}: {}", name, at.line, text->second)));
}

std::string Statements::definition(const Op& op, const Expression& value) {
  std::string name = op.object == none ? identifiers_.numbered("v", "")
                                       : identifiers_.numbered(plan_.kernel.objects[op.object].name, "_");
  std::string text =
      fmt::format("const {} {} = {};", type_name(plan_.kernel.types[op.result()]), name, value.text);
  expressions_.name(op.result(), std::move(name));
  return text;
}

ByteAccess Statements::byte_access(const Op& op) {
  const Storage& storage = signature_.objects[op.object];
  const std::string offset = expressions_.untyped(op.operands[0]).at(Binding::product);
  return {.space = storage.space,
          .type = accessed_type(plan_.kernel, op),
          .is_unaligned = op.access.is_unaligned,
          .is_volatile = op.access.is_volatile,
          .address = offset == "0" ? Expression{storage.name}
                                   : Expression{storage.name + " + " + offset, Binding::sum}};
}

std::string Statements::element(const Op& op) {
  const Storage& storage = signature_.objects[op.object];
  const std::string array = op.access.is_volatile
                                ? fmt::format("(({}volatile {}*){})", syntax_.qualifier(storage.space),
                                              type_name(accessed_type(plan_.kernel, op)), storage.name)
                                : storage.name;
  return fmt::format("{}[{}]", array, expressions_.untyped(op.operands[0]).text);
}

std::string Statements::load(const Op& op) {
  return definition(op,
                    plan_.element_types[op.object] ? Expression{element(op)} : syntax_.load(byte_access(op)));
}

std::string Statements::store(const Op& op) {
  const std::string value = expressions_.untyped(op.operands[1]).text;
  return plan_.element_types[op.object] ? element(op) + " = " + value : syntax_.store(byte_access(op), value);
}

void Statements::atomic(const Op& op, Lines& lines) {
  const Object& object = plan_.kernel.objects[op.object];
  const AddressSpace space = signature_.objects[op.object].space;
  const Type type = accessed_type(plan_.kernel, op);
  const bool is_contended = space == AddressSpace::shared || object.space == Space::buffer;
  const Atomic atomic{.kind = static_cast<AtomicKind>(op.immediate),
                      .type = type,
                      .space = space,
                      .scope = space == AddressSpace::shared ? MemoryScope::group : op.access.scope,
                      .math = plan_.kernel.math,
                      .is_uncontended = !is_contended};
  // The sum counts elements if the object has a type, and bytes if not.
  Expression target = byte_access(op).address;
  if (!plan_.element_types[op.object] || atomic.kind == AtomicKind::load)
    target = cast(fmt::format("{}{}*", syntax_.qualifier(space), type_name(type)), target);
  std::vector<std::string> operands;
  for (const Value operand : std::span(op.operands).subspan(1))
    operands.push_back(expressions_.of(operand).text);
  const Expression result = print_atomic(syntax_, atomic, target, operands);

  const auto fence_unless = [&](MemoryOrder other_direction) {
    if (op.access.order != MemoryOrder::relaxed && op.access.order != other_direction)
      lines.push_back(syntax_.fence(op.access.scope) + ";");
  };
  fence_unless(MemoryOrder::acquire);
  const bool is_kept =
      atomic.kind == AtomicKind::load || (!op.results.empty() && expressions_.is_used(op.result()));
  lines.push_back(is_kept ? definition(op, result)
                          : (result.text.starts_with('(') ? "(void)" : "") + result.text + ";");
  fence_unless(MemoryOrder::release);
}

std::string Statements::subgroup(const Op& op) {
  const Type type = op.results.empty() ? Type::i32 : plan_.kernel.types[op.result()];
  SubgroupCall operation{op.code, type, op.immediate};
  for (const Value operand : op.operands) operation.operands.push_back(expressions_.of(operand).text);
  const Expression result = syntax_.subgroup(operation);
  return !op.results.empty() && expressions_.is_used(op.result()) ? definition(op, result)
                                                                  : result.text + ";";
}

std::string Statements::check(const Op& op) {
  const auto operand = [&](std::size_t i) { return expressions_.untyped(op.operands[i]).text; };
  if (op.code == Opcode::check)
    return fmt::format("KW_CHECK({}, {})  {}", op.label, operand(0), comment(op.text));
  if (op.operands[1] == op.operands.back())
    return fmt::format("KW_CHECK_INDEX({}, {}, {})", op.label, operand(0), operand(1));
  return fmt::format("KW_CHECK_OFFSET({}, {}, {}, {})", op.label, operand(0), operand(1), operand(2));
}

void Statements::log(const Op& op, Lines& lines) {
  define_print(syntax_);
  const std::string room =
      fmt::format("kw_print(print_log, {}, {});  {}", op.label, op.operands.size(), comment(op.text));
  if (op.operands.empty()) return lines.push_back(room);
  const std::string words = identifiers_.numbered("words", "");
  lines.push_back(fmt::format("{}u64* {} = {}", syntax_.qualifier(AddressSpace::global), words, room));
  lines.push_back(fmt::format("if ({}) {{", words));
  for (std::size_t i = 0; i < op.operands.size(); ++i) {
    const Expression value = expressions_.of(op.operands[i]);
    const bool is_number = is_float(plan_.kernel.types[op.operands[i]]);
    lines.push_back(fmt::format("  {}[{}] = {};", words, i,
                                (is_number ? syntax_.bitcast(Type::i64, value) : value).text));
  }
  lines.emplace_back("}");
}

}  // namespace kw::printer
