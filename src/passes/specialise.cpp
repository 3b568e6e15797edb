#include "passes/specialise.hpp"

#include <map>
#include <span>
#include <utility>

#include "passes/borders.hpp"
#include "passes/passes.hpp"
#include "passes/proof.hpp"
#include "passes/rewriter.hpp"

namespace kw::passes {
namespace {

using namespace ir;

class SubspanPresumer : public Rewriter {
 public:
  explicit SubspanPresumer(Function& kernel) : Rewriter(kernel), borders_(kernel) {}

 private:
  void visit(const Op& op) override {
    keep(op);
    if (op.code != Opcode::eq || !borders_.is_size(op.operands[0]) ||
        constant_of(definition(op.operands[1])) != std::dynamic_extent)
      return;
    builder().check(builder().logical_not(op.result()), "");
    replace(op.result(), builder().boolean(false));
  }

  BorderTests borders_;
};

/// Rewrites a kernel to rely on what has been proved of it.
class Specialiser : public Rewriter {
 public:
  Specialiser(Specialisation& result, Findings findings)
      : Rewriter(result.body), result_(result), findings_(std::move(findings)) {}

 private:
  void visit(const Op& op) override {
    if (is_presumption(op)) return;
    const Value value = op.results.empty() ? none : op.result();
    if (findings_.passing_checks.contains(&op)) {
      result_.proven_checks.push_back(op);
    } else if (const auto known = findings_.conditions.find(value); known != findings_.conditions.end()) {
      replace(value, builder().boolean(known->second));
      result_.notes.emplace_back(op.location, Note::border_resolved);
    } else if (findings_.extensions.contains(value)) {
      replace(value, wide(op.operands[0]));
      result_.notes.emplace_back(op.location, Note::index_widened);
    } else {
      keep(op);
      if (findings_.widened.contains(value)) wide_[value] = widen(op);
    }
  }

  Value wide(Value narrow) {
    const auto found = wide_.find(narrow);
    return found != wide_.end() ? found->second : builder().convert(Opcode::sext, mapped(narrow), Type::i64);
  }

  Value widen(const Op& op) {
    Builder& b = builder();
    if (op.code == Opcode::trunc) return mapped(op.operands[0]);
    if (op.code == Opcode::select)
      return b.select(mapped(op.operands[0]), wide(op.operands[1]), wide(op.operands[2]));
    const Value right = wide(op.operands[1]);
    return b.binary(op.code, wide(op.operands[0]),
                    op.code == Opcode::shl ? b.binary(Opcode::bit_and, right, b.i64(31)) : right);
  }

  Specialisation& result_;
  Findings findings_;
  std::map<Value, Value> wide_;
};

}  // namespace

void presume_counted_subspans(Function& kernel) {
  SubspanPresumer(kernel).run();
  simplify(kernel);
}

Specialisation specialise(const Function& kernel, bool is_one_row) {
  Specialisation result{.proof = kernel, .body = kernel};
  result.proof.parameters.insert(
      result.proof.parameters.end(), 3,
      {.name = "extent", .layout = {.kind = Layout::Kind::unsigned_integer, .size = 8}});
  Findings findings = prove(result.body, is_one_row, result.proof);
  Specialiser(result, std::move(findings)).run();
  simplify(result.proof);
  simplify(result.body);
  return result;
}

}  // namespace kw::passes
