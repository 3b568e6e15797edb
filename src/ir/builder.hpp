#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "ir/module.hpp"

namespace kw::ir {

/// Appends operations to the innermost open region of a function. What follows a jump is dropped.
class Builder {
 public:
  using Values = std::vector<Value>;
  /// Fills a region of the construct with this label, and returns the construct's results unless it jumps.
  using Body = std::function<Values(Label)>;

  explicit Builder(Function& function) : function_(&function) {}

  [[nodiscard]] Function& function() const { return *function_; }
  [[nodiscard]] Type type_of(Value value) const { return function_->types[value]; }

  /// Given to each new operation.
  [[nodiscard]] Location location() const { return location_; }
  void set_location(Location location) { location_ = location; }

  Value new_value(Type type);
  Label new_label() { return function_->label_count++; }
  ObjectId new_object(Object object);

  /// Opens a region, calls `fill` and returns what it appended.
  Region collect(const std::function<void()>& fill);
  [[nodiscard]] bool has_jumped() const;

  /// Appends the operation as it is.
  void append(Op op);
  /// Appends the operation at the current location.
  void emit(Op op);
  /// The same, with a new result.
  Value emit(Op op, Type result);

  Value constant(Type type, std::uint64_t bits);
  Value i64(std::uint64_t bits) { return constant(Type::i64, bits); }
  Value boolean(bool value) { return constant(Type::boolean, value ? 1 : 0); }
  Value floating(Type type, double value);

  Value unary(Opcode code, Value operand) { return convert(code, operand, type_of(operand)); }
  Value binary(Opcode code, Value left, Value right);
  Value convert(Opcode code, Value operand, Type to);
  /// Truncates or extends an integer as needed.
  Value resize(Value operand, Type to, bool is_signed);
  Value logical_not(Value operand) { return binary(Opcode::bit_xor, operand, boolean(true)); }
  Value select(Value condition, Value if_true, Value if_false);
  Value math(MathFunction function, Values operands);

  Value of_object(Opcode code, ObjectId object);
  Value offset(Value pointer, std::uint64_t bytes);
  Value advance(Value pointer, Value index, std::uint64_t stride);
  Value subscript(Value pointer, Value index, Value length, std::uint64_t stride);
  Value load(Type type, Value pointer, Access access = {});
  void store(Value pointer, Value value, Access access = {});
  void check(Value condition, std::string failure);

  Values branch(Value condition, const std::vector<Type>& results, const Body& if_true, const Body& if_false);
  void when(Value condition, const std::function<void()>& body);
  Values block(const std::vector<Type>& results, const Body& body);
  /// Returns the caught_results.
  Values attempt(const std::function<void()>& body);
  /// A loop without results. `body` gets the parameters and returns their next values, unless it jumps.
  void loop(const Values& first, const std::function<Values(Label, const Values&)>& body);
  /// Runs `body` for each index below `count`, which is at least 1.
  void counted_loop(std::uint64_t count, const std::function<void(Value)>& body);
  void exit(Label label, Values results = {});

 private:
  Values construct(Op op, const std::vector<Type>& results, const std::vector<const Body*>& bodies);

  Function* function_;
  Region* region_ = nullptr;
  Location location_;
};

}  // namespace kw::ir
