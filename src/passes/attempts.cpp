// Checks that end only a call, as those in a grain's handler do.
#include <map>
#include <tuple>
#include <utility>

#include <fmt/format.h>
#include <kernway/base/error.hpp>

#include "ir/report.hpp"
#include "ir/traits.hpp"
#include "ir/walk.hpp"
#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace kw::passes {
namespace {

using namespace ir;

/// What the operation needs of the other items; null if nothing.
const char* tie_to_launch(const Function& kernel, const Op& op) {
  if (op.code == Opcode::subgroup_lane || has(op.code, convergent)) return "subgroup operations";
  if (is_position(op.code) || is_item_id(op.code)) return "positions such as kw::global_id";
  if (op.code == Opcode::barrier) return "barriers";
  if (op.object == none) return nullptr;
  const Space space = kernel.objects[op.object].space;
  return space == Space::shared || space == Space::dynamic_shared ? "shared memory" : nullptr;
}

struct SiteOrder {
  static auto key(const CheckSite& site) {
    const Location& at = site.location;
    return std::tie(at.line, at.column, at.file, site.code, site.immediate, site.text, site.object_name);
  }
  bool operator()(const CheckSite& a, const CheckSite& b) const { return key(a) < key(b); }
};

class CheckCatcher : public Rewriter {
 public:
  /// The checker's form of a kernel starts with the table of the other, and mostly finds its sites there.
  explicit CheckCatcher(Function& kernel) : Rewriter(kernel) {
    for (std::size_t i = 0; i < kernel.caught.size(); ++i) numbers_.emplace(kernel.caught[i], i + 1);
  }

 private:
  // The checks leave an inner block, so that the other results appear once and not at each of them.
  void visit_attempt(const Op& op) {
    Builder& b = builder();
    Op block = shallow_copy(op);
    block.code = Opcode::block;
    block.regions.push_back(b.collect([&] {
      Builder::Values results = b.block(std::vector(caught_results, Type::i64), [&](Label failed) {
        const Label outer = std::exchange(failed_, failed);
        visit_all(op.regions[0]);
        failed_ = outer;
        return Builder::Values{};
      });
      while (results.size() < op.results.size())
        results.push_back(b.constant(b.type_of(op.results[results.size()]), 0));
      b.exit(op.label, results);
    }));
    b.append(std::move(block));
  }

  std::size_t number_of(const CheckSite& site) {
    std::vector<CheckSite>& caught = function().caught;
    const auto [entry, is_new] = numbers_.try_emplace(site, caught.size() + 1);
    if (is_new) caught.push_back(site);
    return entry->second;
  }

  void visit_check(const Op& op) {
    Builder& b = builder();
    const Value site = b.i64(number_of(site_of(function(), op)));
    const Value first = mapped(op.operands.front());
    if (op.code == Opcode::check) {
      b.when(b.logical_not(first), [&] { b.exit(failed_, {site, b.i64(0), b.i64(0)}); });
    } else {
      b.when(b.binary(Opcode::ule, mapped(op.operands[1]), first),
             [&] { b.exit(failed_, {site, first, mapped(op.operands.back())}); });
    }
  }

  void visit(const Op& op) override {
    if (op.code == Opcode::attempt) {
      visit_attempt(op);
    } else if (is_check(op.code) && failed_ != none) {
      visit_check(op);
    } else {
      keep(op);
    }
  }

  Label failed_ = none;
  std::map<CheckSite, std::size_t, SiteOrder> numbers_;
};

}  // namespace

void confine_attempts(const Module& module, const Function& kernel) {
  for_each_op(kernel.body, [&](const Op& attempt) {
    if (attempt.code != Opcode::attempt) return;
    for_each_op(attempt.regions[0], [&](const Op& op) {
      if (const char* tie = tie_to_launch(kernel, op)) {
        throw CompileError(format_error(
            module, op.location,
            fmt::format("a handler sees only its grain and its message, so it cannot use {}", tie)));
      }
    });
  });
}

bool catch_checks(Function& kernel) {
  bool has_attempts = false;
  for_each_op(kernel.body, [&](const Op& op) { has_attempts |= op.code == Opcode::attempt; });
  if (has_attempts) CheckCatcher(kernel).run();
  return has_attempts;
}

}  // namespace kw::passes
