#include <bit>
#include <cstring>

#include "ir/traits.hpp"
#include "ir/walk.hpp"
#include "passes/alignment.hpp"
#include "passes/passes.hpp"
#include "passes/rewriter.hpp"
#include "printer/plan.hpp"
#include "printer/text.hpp"

namespace kw::printer {
namespace {

using namespace ir;

class Indexer : public passes::Rewriter {
 public:
  explicit Indexer(Plan& plan) : Rewriter(plan.kernel), plan_(plan) {}

 private:
  static constexpr unsigned max_terms_deep = 4;

  void visit(const Op& op) override {
    if (!has(op.code, accesses) || !plan_.element_types[op.object]) return keep(op);
    Op access = shallow_copy(op);
    access.operands[0] = divide(op.operands[0], byte_size(*plan_.element_types[op.object]), max_terms_deep);
    builder().append(std::move(access));
  }

  /// Undoes the multiplications that made the offset, each of whose terms is a multiple of `size`.
  Value divide(Value offset, unsigned size, unsigned depth) {
    if (size == 1) return offset;
    Builder& b = builder();
    const Op& op = definition(offset);
    const auto quotient = [&](std::uint64_t bits) {
      return static_cast<std::uint64_t>(static_cast<std::int64_t>(bits) / std::int64_t{size});
    };
    if (op.code == Opcode::constant) return b.i64(quotient(op.immediate));
    if (op.code == Opcode::mul) {
      const auto factor = passes::constant_of(definition(op.operands[1]));
      if (factor == size) return op.operands[0];
      if (factor && *factor % size == 0)
        return b.binary(Opcode::mul, op.operands[0], b.i64(quotient(*factor)));
    }
    if ((op.code == Opcode::add || op.code == Opcode::sub) && depth != 0) {
      const Value left = divide(op.operands[0], size, depth - 1);
      return b.binary(op.code, left, divide(op.operands[1], size, depth - 1));
    }
    return b.binary(Opcode::ashr, offset, b.i64(std::countr_zero(size)));
  }

  const Plan& plan_;
};

/// An initialiser can spell neither a NaN nor a part of an element.
bool has_literals(const Object& table, Type type) {
  const unsigned size = byte_size(type);
  if (table.size % size != 0) return false;
  for (std::uint64_t offset = 0; is_float(type) && offset < table.size; offset += size) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &table.bytes[offset], size);
    if (!is_finite(type, bits)) return false;
  }
  return true;
}

}  // namespace

void type_accesses(Plan& plan) {
  Function& kernel = plan.kernel;
  const passes::Alignments alignments(kernel);
  plan.element_types.assign(kernel.objects.size(), std::nullopt);
  std::vector<bool> is_mixed(kernel.objects.size());
  for_each_op(kernel.body, [&](Op& op) {
    if (!has(op.code, accesses)) return;
    const Object& object = kernel.objects[op.object];
    const Type type = accessed_type(kernel, op);
    // The printer itself aligns the objects that it declares.
    const bool is_passed = object.space == Space::buffer || object.space == Space::argument;
    op.access.is_unaligned = !alignments.is_multiple(op.operands[0], byte_size(type)) ||
                             (is_passed && object.alignment < byte_size(type));
    std::optional<Type>& element = plan.element_types[op.object];
    if (op.access.is_unaligned || element.value_or(type) != type) is_mixed[op.object] = true;
    element = type;
  });
  for (ObjectId id = 0; id < kernel.objects.size(); ++id) {
    const Object& object = kernel.objects[id];
    std::optional<Type>& element = plan.element_types[id];
    if (is_mixed[id] || object.space == Space::argument ||
        (element && object.space == Space::constant && !has_literals(object, *element))) {
      element.reset();
    }
  }
  Indexer(plan).run();
  passes::remove_dead_code(kernel);
}

}  // namespace kw::printer
