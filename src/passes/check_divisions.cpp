#include "ir/traits.hpp"
#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace kw::passes {
namespace {

using namespace ir;

class DivisionChecker : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void visit(const Op& op) override {
    if (has(op.code, divides)) {
      Builder& b = builder();
      const Type type = b.type_of(op.result());
      const auto differs = [&](Value value, std::uint64_t bits) {
        return b.binary(Opcode::ne, value, b.constant(type, bits));
      };
      b.check(differs(op.operands[1], 0), "made an integer division by zero");
      if (op.code == Opcode::sdiv || op.code == Opcode::srem) {
        const Value not_minimum = differs(op.operands[0], std::uint64_t{1} << (bit_width(type) - 1));
        const Value not_minus_one = differs(op.operands[1], ~std::uint64_t{0});
        b.check(b.binary(Opcode::bit_or, not_minimum, not_minus_one),
                "made an integer division overflow: the lowest value divided by -1");
      }
    }
    keep(op);
  }
};

}  // namespace

void check_divisions(Function& kernel) { DivisionChecker(kernel).run(); }

}  // namespace kw::passes
