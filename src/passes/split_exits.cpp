#include <algorithm>
#include <vector>

#include "ir/traits.hpp"
#include "passes/passes.hpp"
#include "passes/rewriter.hpp"
#include "passes/uniformity.hpp"

namespace kw::passes {
namespace {

using namespace ir;

class ExitSplitter : public Rewriter {
 public:
  explicit ExitSplitter(Function& kernel) : Rewriter(kernel), uniformity_(analyse_uniformity(kernel)) {}

  std::vector<Location> locations;

 private:
  void visit(const Op& op) override {
    const auto is_only = [&](std::size_t arm, bool leaves_branch) {
      const Op& first = op.regions[arm].front();
      return first.code == Opcode::exit && (first.label == op.label) == leaves_branch;
    };
    if (op.code != Opcode::branch || !op.results.empty() || !is_only(0, false) || !is_only(1, true))
      return keep(op);
    const Op* test = &definition(op.operands[0]);
    const bool is_negated = test->code == Opcode::bit_xor && constant_of(definition(test->operands[1])) == 1;
    if (is_negated) test = &definition(test->operands[0]);
    const auto is_uniform = [&](Value value) { return uniformity_.shapes[value].is_uniform(); };
    if (test->code != (is_negated ? Opcode::bit_and : Opcode::bit_or) ||
        std::ranges::count_if(test->operands, is_uniform) != 1)
      return keep(op);
    locations.push_back(op.location);
    for (const bool uniform : {true, false}) {
      const Value reason = test->operands[is_uniform(test->operands[0]) == uniform ? 0 : 1];
      builder().when(is_negated ? builder().logical_not(reason) : reason,
                     [&] { keep(op.regions[0].front()); });
    }
  }

  Uniformity uniformity_;
};

}  // namespace

std::vector<Location> split_exits(Function& kernel) {
  ExitSplitter splitter(kernel);
  splitter.run();
  return std::move(splitter.locations);
}

}  // namespace kw::passes
