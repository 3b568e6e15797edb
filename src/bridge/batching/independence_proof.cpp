#include "bridge/batching/independence_proof.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/format.h>

#include "ir/traits.hpp"
#include "ir/walk.hpp"

namespace kw::detail {
namespace {

constexpr const char* varying_things =
    "the item's position, the launch's size or the length of a divided buffer";

/// Whether an arm of a branch in a loop's body never comes back to that loop.
bool leaves_loop(const ir::Region& arm, const ir::Op& branch, const ir::Op& loop) {
  bool leaves = true;
  ir::for_each_op(arm, [&](const ir::Op& op) {
    leaves &= !(op.code == ir::Opcode::exit && op.label == branch.label) &&
              !(op.code == ir::Opcode::repeat && op.label == loop.label);
  });
  return leaves;
}

bool is_whole_number(ir::Type type) { return is_integer(type) && type != ir::Type::boolean; }

Sum integer_in(std::span<const std::byte> bytes, ir::Type type) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes.data(), std::min<std::size_t>(bytes.size(), byte_size(type)));
  return Wide{ir::sign_extend(bits, type)};
}

}  // namespace

void IndependenceProof::run() {
  constructs_.resize(kernel_.function.label_count);
  define_inputs();
  walk(kernel_.function.body, nullptr, nullptr);
}

void IndependenceProof::object(const ir::Op& op, const std::string& what) {
  if (objection_) return;
  const ir::Location at = op.location.line != 0 ? op.location : kernel_.function.location;
  objection_ = at.line == 0 ? "it " + what
                            : fmt::format("at {}:{}:{} it {}", kernel_.program.module().files[at.file].path,
                                          at.line, at.column, what);
}

Sum IndependenceProof::argument_of(const ir::Op& parameter) const {
  return integer_in(arguments_.bindings[parameter.immediate].value,
                    kernel_.function.types[parameter.result()]);
}

// A kernel changes only its own copy of a struct that it gets by value.
std::optional<Sum> IndependenceProof::member_of_argument(const ir::Op& load) const {
  const ir::Type type = kernel_.function.types[load.result()];
  const std::optional<std::uint64_t> offset = values_.constant_of(load.operands[0]);
  if (kernel_.function.objects[load.object].space != ir::Space::argument || !is_whole_number(type) || !offset)
    return std::nullopt;
  const std::span<const std::byte> bytes = arguments_.bindings[parameter_of(load)].value;
  return *offset < bytes.size() ? std::optional(integer_in(bytes.subspan(*offset), type)) : std::nullopt;
}

bool IndependenceProof::is_in_divided_buffer(const ir::Op& op) const {
  return op.object != ir::none && kernel_.function.objects[op.object].space == ir::Space::buffer &&
         is_divided(parameter_of(op));
}

void IndependenceProof::define_inputs() {
  using ir::Opcode;
  ir::for_each_op(kernel_.function.body, [&](const ir::Op& op) {
    std::optional<Sum> meaning;
    if (op.code == Opcode::parameter) {
      if (is_whole_number(kernel_.function.types[op.result()])) meaning = argument_of(op);
    } else if (op.code == Opcode::load) {
      meaning = member_of_argument(op);
    } else if (ir::is_position(op.code) ||
               ((op.code == Opcode::length || op.code == Opcode::base) && is_in_divided_buffer(op))) {
      meaning = meaning_of(op);
    } else if (op.code == Opcode::length && kernel_.function.objects[op.object].space == ir::Space::buffer) {
      meaning = Wide{arguments_.bindings[parameter_of(op)].length};
    }
    if (meaning) values_.define(op.result(), *meaning);
  });
}

void IndependenceProof::require_steady(const ir::Op& op, std::span<const ir::Value> values,
                                       const char* what) {
  if (items_ == Items::move &&
      std::ranges::any_of(values, [&](ir::Value value) { return values_.varies(value); }))
    object(op, fmt::format("{} that depends on {}", what, varying_things));
}

void IndependenceProof::walk(const ir::Region& region, const ir::Op* loop,
                             const SymbolicValues::Iteration* iteration) {
  for (const ir::Op& op : region) {
    values_.reach(op);
    if (!op.regions.empty()) {
      visit_construct(op, loop, iteration);
    } else if (has(op.code, ir::jumps)) {
      visit_jump(op);
    } else if (ir::is_check(op.code)) {
      visit_check(op);
      if (op.code == ir::Opcode::check && values_.constant_of(op.operands[0]) == 0) return;  // An `assert`.
    } else if (has(op.code, ir::accesses)) {
      visit_access(op);
    } else if (has(op.code, ir::has_effect)) {
      require_steady(op, op.operands, op.code == ir::Opcode::print ? "prints a value" : "shares a value");
    }
  }
}

void IndependenceProof::visit_construct(const ir::Op& op, const ir::Op* loop,
                                        const SymbolicValues::Iteration* iteration) {
  const std::size_t mark = values_.known.mark();
  constructs_[op.label] = {.op = &op, .mark = mark, .loop_depth = loop_depth_};
  ++depth_;
  if (op.code == ir::Opcode::loop) {
    const SymbolicValues::Iteration own = values_.enter_loop(op);
    for (std::size_t i = 0; i < op.operands.size(); ++i) {
      if (!values_.is_counter(op.parameters[i]))
        require_steady(op, {&op.operands[i], 1}, "starts a loop with a value");
    }
    ++loop_depth_;
    walk(op.regions[0], &op, &own);
    --loop_depth_;
  } else if (op.code == ir::Opcode::block) {
    walk(op.regions[0], nullptr, nullptr);
  } else if (const auto outcome = op.results.empty() ? std::nullopt : values_.decide(op.operands[0])) {
    const ir::Region& arm = op.regions[*outcome ? 0 : 1];
    constructs_[op.label].last_op = &arm.back();
    walk(arm, nullptr, nullptr);
  } else {
    require_steady(op, op.operands, "tests a condition");
    const bool runs_each_time = loop != nullptr && !constructs_[loop->label].has_repeated;
    for (const std::size_t arm : {0, 1}) {
      const bool guards_loop = runs_each_time && leaves_loop(op.regions[1 - arm], op, *loop);
      values_.forget_since(mark);
      values_.reach(op);
      values_.assume(op.operands[0], arm == 0, guards_loop ? iteration : nullptr);
      walk(op.regions[arm], nullptr, nullptr);
    }
  }
  --depth_;
  values_.forget_since(mark);
  if (const auto& facts = constructs_[op.label].facts_at_exits) {
    for (const Sum& fact : *facts) values_.known.assume(fact);
  }
}

void IndependenceProof::visit_jump(const ir::Op& op) {
  if (op.code == ir::Opcode::unreachable) return;
  may_have_returned_ |= op.label == ir::function_label;
  if (op.label == ir::function_label) return;
  Construct& target = constructs_[op.label];
  for (std::size_t i = 0; i < op.operands.size(); ++i) {
    if (op.code == ir::Opcode::repeat && values_.is_counter(target.op->parameters[i])) {
      values_.advance(target.op->parameters[i]);
    } else if (&op == target.last_op && !target.facts_at_exits &&
               is_whole_number(kernel_.function.types[op.operands[i]])) {
      values_.define(target.op->results[i], values_.sum_of(op.operands[i]));
    } else {
      require_steady(*target.op, {&op.operands[i], 1}, "carries a value through a branch or a loop");
    }
  }
  if (op.code == ir::Opcode::repeat) {
    target.has_repeated = true;
    return;
  }
  // The symbols of a loop stand for one iteration, so its facts end with it.
  const std::span<const Sum> facts =
      target.loop_depth == loop_depth_ ? values_.known.since(target.mark) : std::span<const Sum>();
  if (!target.facts_at_exits) target.facts_at_exits.emplace(facts.begin(), facts.end());
  std::erase_if(*target.facts_at_exits,
                [&](const Sum& fact) { return std::ranges::count(facts, fact) == 0; });
}

void IndependenceProof::visit_check(const ir::Op& op) {
  if (op.code == ir::Opcode::check) {
    require_steady(op, op.operands, "checks a condition");
    return values_.assume(op.operands[0], true);
  }
  const bool is_of_part = op.code == ir::Opcode::check_part;
  // The access that follows is judged, and says more.
  if (!is_of_part) return;
  if (items_ == Items::move && values_.comparison_varies(ir::Opcode::ult, op.operands[0], op.operands[1])) {
    object(op, fmt::format("indexes a part of '{}' in a way that depends on {}",
                           kernel_.function.objects[op.object].name, varying_things));
  }
  values_.assume_below(op.operands[0], op.operands[1]);
}

void IndependenceProof::visit_access(const ir::Op& op) {
  const ir::Object& target = kernel_.function.objects[op.object];
  require_steady(op, std::span(op.operands).subspan(1), "stores a value");
  if (target.space == ir::Space::buffer && judge({.op = op,
                                                  .parameter = target.parameter,
                                                  .offset = values_.sum_of(op.operands[0]),
                                                  .size = byte_size(ir::accessed_type(kernel_.function, op)),
                                                  .is_certain = depth_ == 0 && !may_have_returned_})) {
    return;
  }
  if (items_ == Items::move && values_.varies(op.operands[0])) {
    object(op, fmt::format("indexes '{}', which is not divided among the items, in a way that depends on {}",
                           target.name, varying_things));
  }
}

}  // namespace kw::detail
