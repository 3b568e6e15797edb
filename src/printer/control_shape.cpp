#include <algorithm>
#include <iterator>
#include <numeric>
#include <utility>

#include "ir/walk.hpp"
#include "printer/plan.hpp"

namespace kw::printer {
namespace {

using namespace ir;

class ControlShaper {
 public:
  explicit ControlShaper(Plan& plan) : plan_(plan), targets_(plan.kernel.label_count) {
    std::iota(targets_.begin(), targets_.end(), 0);
  }

  void shape(Region& region, unsigned depth) {
    // The region may grow at its end.
    for (std::size_t i = 0; i < region.size(); ++i) {
      if (region[i].code == Opcode::exit) region[i].label = targets_[region[i].label];
      if (region[i].regions.empty()) continue;
      if (i + 2 == region.size() && forward_exits(region[i], region.back())) {
        if (region[i].code == Opcode::block) {
          splice_last(region, i, std::move(region[i].regions[0]));
          --i;
          continue;
        }
        if (depth >= max_pleasant_depth) flatten(region, i);
      }
      for (Region& inner : region[i].regions) shape(inner, depth + 1);
    }
  }

 private:
  static constexpr unsigned max_pleasant_depth = 24;

  /// If all that follows the construct is a jump with its results, makes its exits go there themselves.
  bool forward_exits(Op& construct, Op& jump) {
    if (construct.code == Opcode::loop || plan_.guarded.contains(construct.label)) return false;
    if (jump.code == Opcode::unreachable) return true;
    if (jump.code != Opcode::exit || jump.operands != construct.results) return false;
    targets_[construct.label] = targets_[jump.label];
    construct.results.clear();
    jump = {.code = Opcode::unreachable};
    return true;
  }

  static void splice_last(Region& region, std::size_t from, Region ops) {
    region.resize(from);
    std::ranges::move(ops, std::back_inserter(region));
  }

  /// Neither arm comes back, so the larger one may follow the branch.
  void flatten(Region& region, std::size_t place) {
    Op& branch = region[place];
    Region& arm = branch.regions[count_ops(branch.regions[0]) > count_ops(branch.regions[1]) ? 0 : 1];
    branch.label = plan_.kernel.label_count++;
    targets_.push_back(branch.label);
    splice_last(region, place + 1, std::exchange(arm, {{.code = Opcode::exit, .label = branch.label}}));
  }

  Plan& plan_;
  /// Where the exits of each construct now go.
  std::vector<Label> targets_;
};

}  // namespace

void shape_control(Plan& plan) { ControlShaper(plan).shape(plan.kernel.body, 0); }

}  // namespace kw::printer
