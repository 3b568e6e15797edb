#include <algorithm>
#include <vector>

#include "passes/loops.hpp"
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
    if (!only_leaves(op)) return keep(op);
    const auto [test, is_negated] = condition_of(op, definitions());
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
