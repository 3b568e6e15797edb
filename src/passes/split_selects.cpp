#include "ir/traits.hpp"
#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace kw::passes {
namespace {

using namespace ir;

constexpr unsigned max_choices = 32;

class Splitter : public Rewriter {
 public:
  using Rewriter::Rewriter;

  [[nodiscard]] bool changed() const { return changed_; }

 private:
  struct Choices {
    unsigned count = 0;
    /// A local could be promoted, or an index keep its check.
    bool gain = false;
  };

  /// Follows constant offsets back to where a pointer comes from, and adds them to `offset`.
  const Op& origin(Value pointer, std::uint64_t& offset) const {
    const Op* op = &definition(pointer);
    for (; op->code == Opcode::offset; op = &definition(op->operands[0])) offset += op->immediate;
    return *op;
  }

  void count_choices(Value pointer, Choices& choices) const {
    std::uint64_t offset = 0;
    const Op& source = origin(pointer, offset);
    choices.gain |= source.code == Opcode::local || source.code == Opcode::subscript;
    if (source.code != Opcode::select || ++choices.count >= max_choices) return;
    count_choices(source.operands[1], choices);
    count_choices(source.operands[2], choices);
  }

  Builder::Values split(const Op& access, Value pointer, std::uint64_t offset) {
    Builder& b = builder();
    std::vector<Type> types;
    if (!access.results.empty()) types.push_back(b.type_of(access.result()));
    std::uint64_t total = offset;
    if (const Op& source = origin(pointer, total); source.code == Opcode::select) {
      return b.branch(
          mapped(source.operands[0]), types, [&](Label) { return split(access, source.operands[1], total); },
          [&](Label) { return split(access, source.operands[2], total); });
    }
    Op copy = shallow_copy(access);
    copy.operands[0] = b.offset(mapped(pointer), offset);
    for (Value& result : copy.results) result = b.new_value(b.type_of(result));
    Builder::Values results = copy.results;
    b.append(std::move(copy));
    return results;
  }

  void visit(const Op& op) override {
    Choices choices;
    if (has(op.code, accesses) && op.object == none) count_choices(op.operands[0], choices);
    if (choices.count == 0 || choices.count >= max_choices || !choices.gain) {
      keep(op);
      return;
    }
    const Builder::Values results = split(op, op.operands[0], 0);
    if (!results.empty()) replace(op.result(), results[0]);
    changed_ = true;
  }

  bool changed_ = false;
};

}  // namespace

bool split_selected_accesses(Function& kernel) {
  Splitter splitter(kernel);
  splitter.run();
  return splitter.changed();
}

}  // namespace kw::passes
