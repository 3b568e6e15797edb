// From Volta on, _sync calls in different places meet if their masks name each other. Here lanes meet only
// where they came the same way, so such a kernel must fail. A mask may also name lanes that never call and
// just end, and no lane can tell the two apart at the call. So each notes whom it missed, and the launch
// fails at the end if two have missed each other.
#include <optional>
#include <utility>

#include "ir/groups.hpp"
#include "ir/walk.hpp"
#include "passes/passes.hpp"
#include "passes/rewriter.hpp"
#include "passes/uniformity.hpp"

namespace kw::passes {
namespace {

using namespace ir;

/// Looks for a call that some lanes may skip, after one that others may have skipped.
class MeetingSurvey {
 public:
  explicit MeetingSurvey(const Function& kernel) : uniformity_(analyse_uniformity(kernel)) {
    last_call_in(kernel.body, false);
  }

  [[nodiscard]] std::optional<Location> doubtful_call() const { return doubtful_; }

 private:
  const Op* last_call_in(const Region& region, bool may_be_skipped) {
    const Op* last = nullptr;
    for (const Op& op : region) {
      if (op.code == Opcode::subgroup_mask) {
        last = &op;
        if (may_be_skipped && skipped_calls_ != 0) doubt(op);
      }
      for (const Region& inner : op.regions) {
        const bool passes_part = op.code == Opcode::loop && uniformity_.repeats[op.label].is_split;
        const bool parts = passes_part || uniformity_.exits[op.label].is_split;
        const unsigned skipped_before = skipped_calls_;
        const Op* call = last_call_in(inner, may_be_skipped || parts);
        if (call == nullptr) continue;
        last = call;
        // A call may miss itself in another pass.
        if (passes_part || (op.code == Opcode::loop && skipped_calls_ != skipped_before)) doubt(*call);
        skipped_calls_ += parts ? 1 : 0;
      }
    }
    return last;
  }

  void doubt(const Op& call) { doubtful_ = doubtful_.value_or(call.location); }

  Uniformity uniformity_;
  unsigned skipped_calls_ = 0;
  std::optional<Location> doubtful_;
};

Value load_missed(Builder& b, ObjectId missed) {
  return b.emit({.code = Opcode::load, .operands = {b.i64(0)}, .object = missed}, Type::i32);
}

void store_missed(Builder& b, ObjectId missed, Value lanes) {
  b.emit({.code = Opcode::store, .operands = {b.i64(0), lanes}, .object = missed});
}

Value lanes_where(Builder& b, Value condition) {
  return b.emit({.code = Opcode::subgroup_ballot, .operands = {condition}}, Type::i32);
}

class MissNoter : public Rewriter {
 public:
  MissNoter(Function& kernel, ObjectId missed) : Rewriter(kernel), missed_(missed) {}

 private:
  void visit(const Op& op) override {
    if (op.code == Opcode::subgroup_mask) {
      Builder& b = builder();
      const Value mask = mapped(op.operands[0]);
      const Value met = b.binary(Opcode::bit_and, mask, lanes_where(b, b.boolean(true)));
      const Value absent = b.binary(Opcode::bit_xor, mask, met);
      store_missed(b, missed_, b.binary(Opcode::bit_or, load_missed(b, missed_), absent));
    }
    keep(op);
  }

  ObjectId missed_;
};

void check_no_mutual_miss(Builder& b, Value missed) {
  const Value zero = b.constant(Type::i32, 0);
  const Value own = b.resize(b.emit({.code = Opcode::subgroup_lane}, Type::i64), Type::i32, false);
  b.when(b.binary(Opcode::ne, lanes_where(b, b.binary(Opcode::ne, missed, zero)), zero), [&] {
    b.counted_loop(subgroup_lanes, [&](Value index) {
      const Value other = b.resize(index, Type::i32, false);
      const Value theirs = b.emit({.code = Opcode::subgroup_shuffle, .operands = {missed, other}}, Type::i32);
      const Value both = b.binary(Opcode::bit_and, b.binary(Opcode::lshr, missed, other),
                                  b.binary(Opcode::lshr, theirs, own));
      b.check(b.binary(Opcode::eq, b.binary(Opcode::bit_and, both, b.constant(Type::i32, 1)), zero),
              "has lanes that wait for each other in _sync calls that they reach by different ways, which "
              "cannot meet here; make one call, outside the branch");
    });
  });
}

}  // namespace

void check_meetings(Function& kernel) {
  bool has_masks = false;
  for_each_op(kernel.body, [&](const Op& op) { has_masks |= op.code == Opcode::subgroup_mask; });
  const std::optional<Location> call = has_masks ? MeetingSurvey(kernel).doubtful_call() : std::nullopt;
  if (!call) return;
  Builder b(kernel);
  const ObjectId missed =
      b.new_object({.name = "missed_lanes", .size = 4, .element_size = 4, .alignment = 4});
  MissNoter(kernel, missed).run();

  Region body = std::exchange(kernel.body, {});
  b.set_location(*call);
  kernel.body = b.collect([&] {
    store_missed(b, missed, b.constant(Type::i32, 0));
    b.block({}, [&](Label end) {
      for_each_op(body, [&](Op& op) {
        if (op.code == Opcode::exit && op.label == 0) op.label = end;
      });
      for (Op& op : body) b.append(std::move(op));
      return Builder::Values{};
    });
    check_no_mutual_miss(b, load_missed(b, missed));
    b.exit(0);
  });
}

}  // namespace kw::passes
