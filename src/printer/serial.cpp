// Turns a kernel with barriers into one that runs its whole group, an item at a time, and has none.
#include <algorithm>
#include <array>

#include <kernway/base/error.hpp>

#include "ir/traits.hpp"
#include "ir/walk.hpp"
#include "passes/rewriter.hpp"
#include "printer/plan.hpp"

namespace kw::printer {
namespace {

using namespace ir;

constexpr std::uint64_t slot_bytes = 8;
constexpr std::uint64_t max_serial_items = 4096;

class Serialiser : public passes::Rewriter {
 public:
  Serialiser(Plan& plan, const Op& rounds, std::uint64_t stack_bytes)
      : Rewriter(plan.kernel), rounds_(rounds), frame_bytes_((rounds.parameters.size() + 1) * slot_bytes) {
    std::uint64_t item_bytes = frame_bytes_;
    for (const Object& object : function().objects) {
      strides_.push_back(
          object.space == Space::local ? (object.size + slot_bytes - 1) / slot_bytes * slot_bytes : 0);
      item_bytes += strides_.back();
    }
    plan.serial_items = std::clamp<std::uint64_t>(stack_bytes / item_bytes, 1,
                                                  std::min(max_serial_items, plan.max_group_items));
    for (ObjectId id = 0; id < strides_.size(); ++id) {
      if (strides_[id] != 0) function().objects[id].size = strides_[id] * plan.serial_items;
    }
    frames_ = builder().new_object({.name = "frames", .size = frame_bytes_ * plan.serial_items});
    anyone_waits_ = builder().new_object({.name = "anyone_waits", .size = 1});
    plan.serial_item = item_ = builder().new_object({.name = "item", .size = 3 * slot_bytes});
  }

  void serialise() {
    Builder& b = builder();
    function().body = b.collect([&] {
      for (std::uint64_t axis = 0; axis < 3; ++axis) {
        const auto position = [&](Opcode code) {
          return b.emit({.code = code, .immediate = axis}, Type::i64);
        };
        const Value size = position(Opcode::group_size);
        origin_[axis] = b.binary(Opcode::mul, position(Opcode::group_id), size);
        const Value left = b.binary(Opcode::sub, position(Opcode::global_size), origin_[axis]);
        extent_[axis] = b.select(b.binary(Opcode::ult, left, size), left, size);
      }
      b.loop({b.boolean(true)}, [&](Label, const Builder::Values& round) {
        is_first_round_ = round[0];
        write(anyone_waits_, b.i64(0), b.boolean(false));
        emit_round();
        b.when(b.logical_not(read(anyone_waits_, b.i64(0), Type::boolean)), [&] { b.exit(function_label); });
        return Builder::Values{b.boolean(false)};
      });
      b.emit({.code = Opcode::unreachable});
    });
  }

 private:
  Value read(ObjectId object, Value offset, Type type) {
    Builder& b = builder();
    const Value bits = b.emit({.code = Opcode::load, .operands = {offset}, .object = object},
                              type == Type::boolean ? Type::i8 : type);
    return type == Type::boolean ? b.binary(Opcode::ne, bits, b.constant(Type::i8, 0)) : bits;
  }

  void write(ObjectId object, Value offset, Value value) {
    Builder& b = builder();
    if (b.type_of(value) == Type::boolean) value = b.convert(Opcode::zext, value, Type::i8);
    b.emit({.code = Opcode::store, .operands = {offset, value}, .object = object});
  }

  Value own(Value offset, std::uint64_t stride) {
    return builder().binary(Opcode::add, builder().binary(Opcode::mul, member_, builder().i64(stride)),
                            offset);
  }
  /// Slot 0 says whether the item waits at the barrier; the others hold what it needs afterwards.
  Value slot(std::size_t number) { return own(builder().i64(number * slot_bytes), frame_bytes_); }

  void emit_round() {
    Builder& b = builder();
    b.loop({b.i64(0), b.i64(0), b.i64(0), b.i64(0)}, [&](Label round, const Builder::Values& counters) {
      member_ = counters[3];
      std::copy_n(counters.begin(), 3, local_id_.begin());
      b.when(b.binary(Opcode::eq, local_id_[2], extent_[2]), [&] { b.exit(round); });
      b.block({}, [&](Label done) {
        done_ = done;
        emit_item();
        return Builder::Values{};
      });
      Builder::Values next;
      Value carry = b.i64(1);
      for (std::size_t axis = 0; axis < 2; ++axis) {
        const Value stepped = b.binary(Opcode::add, local_id_[axis], carry);
        const Value wraps = b.binary(Opcode::eq, stepped, extent_[axis]);
        next.push_back(b.select(wraps, b.i64(0), stepped));
        carry = b.convert(Opcode::zext, wraps, Type::i64);
      }
      next.insert(next.end(),
                  {b.binary(Opcode::add, local_id_[2], carry), b.binary(Opcode::add, member_, b.i64(1))});
      return next;
    });
  }

  void emit_item() {
    Builder& b = builder();
    b.when(b.logical_not(is_first_round_),
           [&] { b.when(b.logical_not(read(frames_, slot(0), Type::boolean)), [&] { b.exit(done_); }); });
    write(frames_, slot(0), b.boolean(false));
    for (std::size_t axis = 0; axis < 3; ++axis) write(item_, b.i64(axis * slot_bytes), local_id_[axis]);
    visit_all(function().body);
  }

  void resume() {
    Builder& b = builder();
    const Op first = shallow_copy(rounds_);
    std::vector<Type> types;
    types.reserve(rounds_.parameters.size());
    for (const Value parameter : rounds_.parameters) types.push_back(b.type_of(parameter));
    const Builder::Values state = b.branch(
        is_first_round_, types, [&](Label) { return first.operands; },
        [&](Label) {
          Builder::Values saved;
          for (const Type type : types) saved.push_back(read(frames_, slot(saved.size() + 1), type));
          return saved;
        });
    for (std::size_t i = 0; i < state.size(); ++i) replace(rounds_.parameters[i], state[i]);
    visit_all(rounds_.regions[0]);
  }

  void suspend(const Op& repeat) {
    Builder& b = builder();
    for (std::size_t i = 0; i < repeat.operands.size(); ++i)
      write(frames_, slot(i + 1), mapped(repeat.operands[i]));
    write(frames_, slot(0), b.boolean(true));
    write(anyone_waits_, b.i64(0), b.boolean(true));
    b.exit(done_);
  }

  void visit(const Op& op) override {
    Builder& b = builder();
    if (&op == &rounds_) {
      resume();
    } else if (op.code == Opcode::repeat && op.label == rounds_.label) {
      suspend(op);
    } else if (op.code == Opcode::exit && op.label == function_label) {
      b.exit(done_);
    } else if (op.code == Opcode::local_id) {
      replace(op.result(), local_id_[op.immediate]);
    } else if (op.code == Opcode::global_id) {
      replace(op.result(), b.binary(Opcode::add, origin_[op.immediate], local_id_[op.immediate]));
    } else if (has(op.code, accesses) && strides_[op.object] != 0) {
      Op access = shallow_copy(op);
      access.operands[0] = own(access.operands[0], strides_[op.object]);
      b.append(std::move(access));
    } else if (op.code != Opcode::barrier) {
      keep(op);
    }
  }

  const Op& rounds_;
  const std::uint64_t frame_bytes_;
  /// From one item's copy of each local object to the next one's.
  std::vector<std::uint64_t> strides_;
  ObjectId frames_ = none;
  ObjectId anyone_waits_ = none;
  ObjectId item_ = none;
  std::array<Value, 3> origin_{};
  std::array<Value, 3> extent_{};
  std::array<Value, 3> local_id_{};
  Value member_ = none;
  Value is_first_round_ = none;
  Label done_ = none;
};

}  // namespace

void run_group_serially(Plan& plan, std::uint64_t stack_bytes) {
  const Region& body = plan.kernel.body;
  const auto rounds = std::ranges::find_if(body, [](const Op& op) { return !has(op.code, pure); });
  if (rounds->code != Opcode::loop)
    throw Error("kernel '" + plan.kernel.name + "' has barriers that cannot be printed");
  Serialiser(plan, *rounds, stack_bytes).serialise();
}

}  // namespace kw::printer
