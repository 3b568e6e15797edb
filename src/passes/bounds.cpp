#include "passes/bounds.hpp"

#include <algorithm>

#include "ir/traits.hpp"
#include "ir/walk.hpp"
#include "passes/rewriter.hpp"

namespace kw::passes {
namespace {

using namespace ir;

/// How an access's pointer was made, from the access back towards its object.
struct Path {
  std::vector<const Op*> parts;  ///< Subscripts of arrays and spans within the object.
  const Op* whole = nullptr;     ///< Indexes the object itself.
  bool proves_object = false;    ///< Checking those keeps the access inside the object.
};

class PathTracer {
 public:
  PathTracer(const Object& object, ObjectId id, const std::vector<const Op*>& definitions)
      : object_(object), id_(id), definitions_(definitions) {}

  [[nodiscard]] Path trace(Value pointer, std::uint64_t size) const {
    Path path;
    // The bytes that the access can touch, relative to the pointer at hand.
    std::uint64_t start = 0;
    bool is_contained = true;
    const auto fits = [&](std::uint64_t room) { return start <= room && size <= room - start; };
    const Op* step = definitions_[pointer];
    for (; moves_pointer(step->code); step = definitions_[step->operands[0]]) {
      if (step->code == Opcode::offset) {
        start += step->immediate;
        continue;
      }
      is_contained = is_contained && fits(step->immediate);
      if (indexes_whole(*step)) {
        // After an advance, the access itself may lie back inside.
        if (is_contained || step->code == Opcode::subscript) path.whole = step;
        path.proves_object = is_contained;
        return path;
      }
      if (step->code == Opcode::advance) return path;
      path.parts.push_back(step);
      const auto length = constant_of(*definitions_[step->operands[2]]);
      start = 0;
      is_contained = is_contained && length && !__builtin_mul_overflow(*length, step->immediate, &size);
    }
    path.proves_object = is_contained && is_object(*step) && fits(object_.size);
    return path;
  }

 private:
  static bool is_object(const Op& op) { return op.code == Opcode::local || op.code == Opcode::address; }

  [[nodiscard]] bool is_length(Value value) const {
    return definitions_[value]->code == Opcode::length && definitions_[value]->object == id_;
  }

  [[nodiscard]] bool indexes_whole(const Op& step) const {
    if (!is_object(*definitions_[step.operands[0]])) return false;
    const bool by_element = step.immediate == object_.element_size;
    if (step.code == Opcode::advance) return by_element;
    const Op& length = *definitions_[step.operands[2]];
    if (object_.size != 0) return by_element && constant_of(length) == object_.size / object_.element_size;
    // Bytes, such as dynamic shared memory, viewed as a span of a larger type.
    const bool views_bytes = object_.element_size == 1 && length.code == Opcode::udiv &&
                             is_length(length.operands[0]) &&
                             constant_of(*definitions_[length.operands[1]]) == step.immediate;
    return views_bytes || (by_element && is_length(step.operands[2]));
  }

  const Object& object_;
  ObjectId id_;
  const std::vector<const Op*>& definitions_;
};

bool may_wrap(const Op& advance, const std::vector<const Op*>& definitions) {
  const Opcode source = definitions[advance.operands[1]]->code;
  return advance.immediate > 1 && source != Opcode::zext && source != Opcode::sext &&
         source != Opcode::global_id && source != Opcode::local_id;
}

}  // namespace

const char* verb_of(const Op& access) { return writes_memory(access) ? "wrote" : "read"; }

void emit_bounds_checks(Builder& builder, const ResolvedAccess& access,
                        const std::vector<const Op*>& definitions,
                        const std::function<Value(Value)>& mapped) {
  const Object& object = builder.function().objects[access.object];
  const std::uint64_t size = byte_size(accessed_type(builder.function(), access.op));
  const Path path = PathTracer(object, access.object, definitions).trace(access.op.operands[0], size);
  const auto check = [&](Opcode code, std::vector<Value> operands, std::uint64_t scale, const Op& cause) {
    // Pointer arithmetic is no fault until the pointer is used.
    const Op& blamed = cause.code == Opcode::subscript ? cause : access.op;
    builder.append({.code = code,
                    .operands = std::move(operands),
                    .immediate = scale,
                    .object = access.object,
                    .text = verb_of(access.op),
                    .location = blamed.location});
  };
  const Value count = object.size != 0 ? builder.i64(object.size / object.element_size)
                                       : builder.of_object(Opcode::length, access.object);

  if (path.whole != nullptr) {
    const Value limit = path.whole->code == Opcode::subscript ? mapped(path.whole->operands[2]) : count;
    check(Opcode::check_index, {mapped(path.whole->operands[1]), limit, limit}, 1, *path.whole);
  }
  if (!path.proves_object) {
    const Value bytes = builder.binary(Opcode::mul, count, builder.i64(object.element_size));
    const Value starts = builder.binary(Opcode::sub, bytes, builder.i64(size - 1));
    const Value limit =
        builder.select(builder.binary(Opcode::ult, bytes, builder.i64(size)), builder.i64(0), starts);
    check(Opcode::check_index, {access.byte_offset, limit, count}, object.element_size,
          path.parts.empty() ? access.op : *path.parts.back());
  }
  for (const Op* step = definitions[access.op.operands[0]]; moves_pointer(step->code);
       step = definitions[step->operands[0]]) {
    if (step->code != Opcode::advance || step == path.whole || !may_wrap(*step, definitions)) continue;
    const Value shifted = builder.binary(Opcode::add, mapped(step->operands[1]), builder.i64(max_step));
    check(Opcode::check_step, {shifted, builder.i64(2 * max_step), count}, 0, *step);
  }
  std::for_each(path.parts.rbegin(), path.parts.rend(), [&](const Op* part) {
    check(Opcode::check_part, {mapped(part->operands[1]), mapped(part->operands[2])}, 0, *part);
  });
}

}  // namespace kw::passes
