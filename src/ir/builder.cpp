#include "ir/builder.hpp"

#include <bit>
#include <utility>

#include "ir/traits.hpp"

namespace kw::ir {

Value Builder::new_value(Type type) {
  function_->types.push_back(type);
  return static_cast<Value>(function_->types.size() - 1);
}

ObjectId Builder::new_object(Object object) {
  function_->objects.push_back(std::move(object));
  return static_cast<ObjectId>(function_->objects.size() - 1);
}

Region Builder::collect(const std::function<void()>& fill) {
  Region region;
  Region* const outer = std::exchange(region_, &region);
  fill();
  region_ = outer;
  return region;
}

bool Builder::has_jumped() const { return !region_->empty() && has(region_->back().code, jumps); }

void Builder::append(Op op) {
  if (!has_jumped()) region_->push_back(std::move(op));
}

void Builder::emit(Op op) {
  op.location = location_;
  append(std::move(op));
}

Value Builder::emit(Op op, Type result) {
  const Value value = new_value(result);
  op.results = {value};
  emit(std::move(op));
  return value;
}

Value Builder::constant(Type type, std::uint64_t bits) {
  return emit({.code = Opcode::constant, .immediate = truncate(bits, type)}, type);
}

Value Builder::floating(Type type, double value) {
  return constant(type, type == Type::f32 ? std::bit_cast<std::uint32_t>(static_cast<float>(value))
                                          : std::bit_cast<std::uint64_t>(value));
}

Value Builder::binary(Opcode code, Value left, Value right) {
  return emit({.code = code, .operands = {left, right}}, is_comparison(code) ? Type::boolean : type_of(left));
}

Value Builder::convert(Opcode code, Value operand, Type to) {
  return emit({.code = code, .operands = {operand}}, to);
}

Value Builder::resize(Value operand, Type to, bool is_signed) {
  const Type from = type_of(operand);
  if (from == to) return operand;
  if (bit_width(to) < bit_width(from)) return convert(Opcode::trunc, operand, to);
  return convert(is_signed ? Opcode::sext : Opcode::zext, operand, to);
}

Value Builder::select(Value condition, Value if_true, Value if_false) {
  return emit({.code = Opcode::select, .operands = {condition, if_true, if_false}}, type_of(if_true));
}

Value Builder::math(MathFunction function, Values operands) {
  const Type type = function == MathFunction::ilogb ? Type::i32 : type_of(operands.front());
  return emit({.code = Opcode::math,
               .operands = std::move(operands),
               .immediate = static_cast<std::uint64_t>(function)},
              type);
}

Value Builder::of_object(Opcode code, ObjectId object) {
  const bool gives_pointer = code == Opcode::local || code == Opcode::address;
  return emit({.code = code, .object = object}, gives_pointer ? Type::ptr : Type::i64);
}

Value Builder::offset(Value pointer, std::uint64_t bytes) {
  if (bytes == 0) return pointer;
  return emit({.code = Opcode::offset, .operands = {pointer}, .immediate = bytes}, Type::ptr);
}

Value Builder::advance(Value pointer, Value index, std::uint64_t stride) {
  return emit({.code = Opcode::advance, .operands = {pointer, index}, .immediate = stride}, Type::ptr);
}

Value Builder::subscript(Value pointer, Value index, Value length, std::uint64_t stride) {
  return emit({.code = Opcode::subscript, .operands = {pointer, index, length}, .immediate = stride},
              Type::ptr);
}

Value Builder::load(Type type, Value pointer, Access access) {
  return emit({.code = Opcode::load, .operands = {pointer}, .access = access}, type);
}

void Builder::store(Value pointer, Value value, Access access) {
  emit({.code = Opcode::store, .operands = {pointer, value}, .access = access});
}

void Builder::check(Value condition, std::string failure) {
  emit({.code = Opcode::check, .operands = {condition}, .text = std::move(failure)});
}

Builder::Values Builder::construct(Op op, const std::vector<Type>& results,
                                   const std::vector<const Body*>& bodies) {
  op.label = new_label();
  op.location = location_;
  for (const Body* body : bodies) {
    op.regions.push_back(collect([&] { exit(op.label, (*body)(op.label)); }));
  }
  for (const Type type : results) op.results.push_back(new_value(type));
  Values values = op.results;
  append(std::move(op));
  return values;
}

Builder::Values Builder::branch(Value condition, const std::vector<Type>& results, const Body& if_true,
                                const Body& if_false) {
  return construct({.code = Opcode::branch, .operands = {condition}}, results, {&if_true, &if_false});
}

void Builder::when(Value condition, const std::function<void()>& body) {
  const Body run = [&](Label) {
    body();
    return Values{};
  };
  branch(condition, {}, run, [](Label) { return Values{}; });
}

Builder::Values Builder::block(const std::vector<Type>& results, const Body& body) {
  return construct({.code = Opcode::block}, results, {&body});
}

Builder::Values Builder::attempt(const std::function<void()>& body) {
  const Body run = [&](Label) {
    body();
    return Values(caught_results, i64(0));
  };
  return construct({.code = Opcode::attempt}, std::vector(caught_results, Type::i64), {&run});
}

void Builder::loop(const Values& first, const std::function<Values(Label, const Values&)>& body) {
  Values parameters;
  for (const Value value : first) parameters.push_back(new_value(type_of(value)));
  const Body iterate = [&](Label label) {
    emit({.code = Opcode::repeat, .operands = body(label, parameters), .label = label});
    return Values{};
  };
  construct({.code = Opcode::loop, .operands = first, .parameters = parameters}, {}, {&iterate});
}

void Builder::counted_loop(std::uint64_t count, const std::function<void(Value)>& body) {
  loop({i64(0)}, [&](Label label, const Values& index) {
    body(index[0]);
    const Value next = binary(Opcode::add, index[0], i64(1));
    when(binary(Opcode::eq, next, i64(count)), [&] { exit(label); });
    return Values{next};
  });
}

void Builder::exit(Label label, Values results) {
  emit({.code = Opcode::exit, .operands = std::move(results), .label = label});
}

}  // namespace kw::ir
