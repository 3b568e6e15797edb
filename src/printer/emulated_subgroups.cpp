// Each item posts its meeting point and its value in shared memory, and reads its subgroup's between two
// barriers. Every item passes barriers in such pairs, so none writes while another reads.
#include <algorithm>
#include <functional>

#include "ir/groups.hpp"
#include "ir/traits.hpp"
#include "ir/walk.hpp"
#include "passes/passes.hpp"
#include "passes/rewriter.hpp"
#include "printer/lockstep.hpp"
#include "printer/subgroups.hpp"

namespace kw::printer {
namespace {

using namespace ir;

class SubgroupEmulator : public passes::Rewriter {
 public:
  /// Without `may_part`, the whole group comes to each operation together.
  SubgroupEmulator(Function& kernel, bool may_part) : Rewriter(kernel), may_part_(may_part) {
    for_each_op(kernel.body, [&](const Op& op) {
      if (has(op.code, convergent) && !op.results.empty() && bit_width(kernel.types[op.result()]) == 64)
        word_ = Type::i64;
    });
    const auto add = [&](Space space, const char* name, Type type, std::uint64_t count) {
      return builder().new_object({.space = space, .name = name, .size = count * byte_size(type)});
    };
    points_ = add(Space::shared, "lane_points", Type::i32, max_emulated_items);
    values_ = add(Space::shared, "lane_values", word_, max_emulated_items);
    last_meeting_ = add(Space::shared, "last_meeting", Type::i32, 1);
    round_ = add(Space::local, "round", Type::i32, 1);
  }

  void emulate() {
    function().body = builder().collect([&] {
      start();
      visit_all(function().body);
    });
    expand_lane_ids(function());
    passes::simplify(function());
  }

 private:
  using Values = Builder::Values;
  using Combine = std::function<Value(Value, Value)>;
  static constexpr std::uint64_t nowhere = 0xffff'ffff;

  Value i32(std::uint64_t bits) { return builder().constant(Type::i32, bits); }
  Value plus(Value left, Value right) { return builder().binary(Opcode::add, left, right); }
  void barrier() { builder().emit({.code = Opcode::barrier}); }

  Value read(ObjectId array, Value index, Type type) {
    const Value offset = builder().binary(Opcode::mul, index, builder().i64(byte_size(type)));
    return builder().emit({.code = Opcode::load, .operands = {offset}, .object = array}, type);
  }

  void write(ObjectId array, Value index, Value value) {
    const Value offset =
        builder().binary(Opcode::mul, index, builder().i64(byte_size(builder().type_of(value))));
    builder().emit({.code = Opcode::store, .operands = {offset, value}, .object = array});
  }

  // Item 0 is the only one that every group has.
  void start() {
    Builder& b = builder();
    item_ = b.emit({.code = Opcode::local_index}, Type::i64);
    lane_ = b.emit({.code = Opcode::subgroup_lane}, Type::i64);
    first_item_ = b.binary(Opcode::sub, item_, lane_);
    if (may_part_) write(round_, b.i64(0), i32(0));
    b.when(b.binary(Opcode::eq, item_, b.i64(0)), [&] {
      if (may_part_) write(last_meeting_, b.i64(0), i32(0));
      Value items = b.i64(1);
      for (const std::uint64_t axis : {0, 1, 2})
        items =
            b.binary(Opcode::mul, items, b.emit({.code = Opcode::group_size, .immediate = axis}, Type::i64));
      const Value last =
          b.binary(Opcode::bit_or, b.binary(Opcode::sub, items, b.i64(1)), b.i64(subgroup_lanes - 1));
      b.loop({b.i64(0)}, [&](Label label, const Values& index) {
        write(points_, index[0], i32(nowhere));
        b.when(b.binary(Opcode::eq, index[0], last), [&] { b.exit(label); });
        return Values{plus(index[0], b.i64(1))};
      });
    });
    barrier();
  }

  /// Repeats `pass` until it leaves the block whose label it gets.
  Values repeat(const std::vector<Type>& results, const Values& first,
                const std::function<Values(Label, const Values&)>& pass) {
    Builder& b = builder();
    return b.block(results, [&](Label done) {
      b.loop(first, [&](Label, const Values& carried) { return pass(done, carried); });
      b.emit({.code = Opcode::unreachable});
      return Values{};
    });
  }

  /// Combines the terms of `count` lanes in a tree with so many `branches` at each level.
  Value fold(Value first_lane, unsigned count, unsigned branches, Value neutral, const Combine& combine,
             const std::function<Value(Value)>& term) {
    if (count == 1) return term(first_lane);
    Builder& b = builder();
    const unsigned step = count / branches;
    return repeat({b.type_of(neutral)}, {b.i64(0), neutral}, [&](Label done, const Values& so_far) {
      const Value part = fold(plus(first_lane, so_far[0]), step, branches, neutral, combine, term);
      const Value total = combine(so_far[1], part);
      const Value next = plus(so_far[0], b.i64(step));
      b.when(b.binary(Opcode::eq, next, b.i64(count)), [&] { b.exit(done, {total}); });
      return Values{next, total};
    })[0];
  }

  Combine combination(Opcode code, Type type) {
    return [&b = builder(), code, type](Value x, Value y) {
      if (code != Opcode::subgroup_umin && code != Opcode::subgroup_umax)
        return b.binary(is_float(type) ? Opcode::fadd : Opcode::add, x, y);
      const Value is_less = b.binary(Opcode::ult, x, y);
      return code == Opcode::subgroup_umin ? b.select(is_less, x, y) : b.select(is_less, y, x);
    };
  }

  Value point_of(Value lane) { return read(points_, plus(first_item_, lane), Type::i32); }

  Value value_of(Value lane, Type type) {
    const Value word = read(values_, plus(first_item_, lane), word_);
    const Value bits = builder().resize(word, integer_of_size(byte_size(type)), false);
    return is_float(type) ? builder().convert(Opcode::bitcast, bits, type) : bits;
  }

  void post_value(const Op& op) {
    Builder& b = builder();
    Value value = mapped(op.operands[0]);
    const Type type = b.type_of(value);
    if (is_float(type)) value = b.convert(Opcode::bitcast, value, integer_of_size(byte_size(type)));
    value = b.resize(value, word_, false);
    // A ballot is then a sum.
    if (op.code == Opcode::subgroup_ballot)
      value = b.binary(Opcode::shl, value, b.resize(lane_, word_, false));
    write(values_, item_, value);
  }

  Values results_of(const Op& op, Value point) {
    if (op.results.empty()) return {};
    Builder& b = builder();
    const Type type = b.type_of(op.result());
    const auto if_present = [&](Value lane, Value is_wanted, Value otherwise) {
      const Value counts = b.binary(Opcode::bit_and, is_wanted, b.binary(Opcode::eq, point_of(lane), point));
      return b.select(counts, value_of(lane, type), otherwise);
    };
    if (op.code == Opcode::subgroup_shuffle) {
      const Value source = b.resize(mapped(op.operands[1]), Type::i64, false);
      const Value lane = b.binary(Opcode::bit_and, source, b.i64(subgroup_lanes - 1));
      return {if_present(lane, b.binary(Opcode::eq, lane, source), mapped(op.operands[0]))};
    }
    const Value neutral = is_float(type)
                              ? b.floating(type, -0.0)
                              : b.constant(type, op.code == Opcode::subgroup_umin ? ~std::uint64_t{0} : 0);
    return {fold(b.i64(0), subgroup_lanes, is_float(type) ? 2 : subgroup_lanes, neutral,
                 combination(op.code, type), [&](Value lane) {
                   const bool is_scan = op.code == Opcode::subgroup_scan;
                   return if_present(lane, is_scan ? b.binary(Opcode::ule, lane, lane_) : b.boolean(true),
                                     neutral);
                 })};
  }

  Value next_round() {
    const Value round = plus(read(round_, builder().i64(0), Type::i32), i32(1));
    write(round_, builder().i64(0), round);
    return round;
  }

  Values wait_for_turn(const Op& op, Value point) {
    Builder& b = builder();
    std::vector<Type> types;
    if (!op.results.empty()) types.push_back(b.type_of(op.result()));
    return repeat(types, {}, [&](Label done, const Values&) {
      write(last_meeting_, b.i64(0), next_round());
      barrier();
      const Value lowest =
          fold(b.i64(0), subgroup_lanes, subgroup_lanes, point, combination(Opcode::subgroup_umin, Type::i32),
               [&](Value lane) { return point_of(lane); });
      const Value has_turn = b.binary(Opcode::eq, lowest, point);
      const Values results = b.branch(
          has_turn, types, [&](Label) { return results_of(op, point); },
          [&](Label) { return types.empty() ? Values{} : Values{b.constant(types[0], 0)}; });
      barrier();
      b.when(has_turn, [&] { b.exit(done, results); });
      return Values{};
    });
  }

  void meet(const Op& op) {
    const Value point = i32(op.immediate);
    if (!op.operands.empty()) post_value(op);
    write(points_, item_, point);
    if (!may_part_) barrier();
    const Values results = may_part_ ? wait_for_turn(op, point) : results_of(op, point);
    if (!may_part_) barrier();
    write(points_, item_, i32(nowhere));
    if (!results.empty()) replace(op.result(), results[0]);
  }

  /// The kernel's own barrier opens in the first round in which no item is at a meeting point.
  void wait_for_group() {
    Builder& b = builder();
    repeat({}, {}, [&](Label done, const Values&) {
      const Value round = next_round();
      barrier();
      const Value is_open = b.binary(Opcode::ne, read(last_meeting_, b.i64(0), Type::i32), round);
      barrier();
      b.when(is_open, [&] { b.exit(done); });
      return Values{};
    });
  }

  void visit(const Op& op) override {
    if (has(op.code, convergent)) return meet(op);
    if (op.code == Opcode::barrier && may_part_) return wait_for_group();
    keep(op);
  }

  bool may_part_;
  Type word_ = Type::i32;
  ObjectId points_ = none;
  ObjectId values_ = none;
  ObjectId last_meeting_ = none;
  ObjectId round_ = none;
  Value item_ = none;
  Value lane_ = none;
  Value first_item_ = none;
};

}  // namespace

void emulate_subgroups(Function& kernel) {
  Function together = kernel;
  SubgroupEmulator(together, false).emulate();
  if (can_run_in_lockstep(together)) {
    kernel = std::move(together);
    return;
  }
  number_meeting_points(kernel, false);
  SubgroupEmulator(kernel, true).emulate();
}

}  // namespace kw::printer
